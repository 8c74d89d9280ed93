-- Requests for wrk, each with new random units. Arguments: the kind of request, and a key.
-- In place of a kind, a file gives one body on each line.
local kind
local now = os.date("!%Y-%m-%dT%H:%M:%SZ")
local format = string.format

local function id()
  return format("%08x%08x", math.random(0, 2^31 - 1), math.random(0, 2^31 - 1))
end

local function variant()
  return math.random() < 0.5 and "A" or "B"
end

local function exposure(extra)
  return format('{"type":"exposure","experiment":"load","variant":"%s","unit":"%s"%s}',
    variant(), id(), extra or "")
end

local function viewed(extra)
  return format('{"type":"track","event":"Experiment Viewed","userId":"%s"%s,"timestamp":"%s",' ..
    '"properties":{"experiment_id":"load","variation_id":"%s"}}', id(), extra or "", now, variant())
end

local function thousand(event, id_field)
  local events = {}
  for index = 1, 1000 do
    events[index] = event(id_field and format(',"%s":"%s"', id_field, id()))
  end
  return "[" .. table.concat(events, ",") .. "]"
end

local function delivery(batch)
  return '{"sentAt":"' .. now .. '","batch":' .. batch .. "}"
end

local bodies = {
  single = exposure,
  assign = function() return format('{"experiment":"load","unit":"%s"}', id()) end,
  ofrep = function() return format('{"context":{"targetingKey":"%s"}}', id()) end,
  batch = function() return thousand(exposure) end,
  batch_ids = function() return thousand(exposure, "id") end,
  segment = function() return delivery(thousand(viewed)) end,
  segment_ids = function() return delivery(thousand(viewed, "messageId")) end,
}

local function replay(path)
  local lines = {}
  for line in io.lines(path) do lines[#lines + 1] = line end
  local sent = math.random(#lines)
  return function()
    sent = sent % #lines + 1
    return lines[sent]
  end
end

function init(args)
  kind = args[1]
  math.randomseed(tonumber(args[3]))
  bodies[kind] = bodies[kind] or replay(kind)
  wrk.method = "POST"
  wrk.headers["Authorization"] = args[2]
  wrk.headers["Content-Type"] = "application/json"
end

function request()
  return wrk.format(nil, nil, nil, bodies[kind]())
end

function done(summary, latency)
  local errors = summary.errors
  print(format("RESULT %d %d %d %d", summary.requests, summary.duration, latency:percentile(99),
    errors.connect + errors.read + errors.write + errors.status + errors.timeout))
end
