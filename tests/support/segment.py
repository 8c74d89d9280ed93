"""Segment's messages in few words."""

import json


def track(user, event="purchase", **more):
    return {"type": "track", "userId": user, "event": event, **more}


def viewed(user, variant, **more):
    properties = {"experiment_id": "checkout", "variation_id": variant}
    return track(user, "Experiment Viewed", properties=properties) | more


def deliver(api, *messages, **envelope):
    response = api.http.post("/v1/batch", content=json.dumps({"batch": messages, **envelope}))
    assert response.status_code == 200, response.text
    return response.json()
