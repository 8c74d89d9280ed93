"""The JSON API in few words, over any httpx client."""


def exposure(unit, variant, experiment="checkout", **more):
    return {"type": "exposure", "experiment": experiment, "variant": variant, "unit": unit, **more}


def conversion(unit, metric="conversion", **more):
    return {"type": "conversion", "metric": metric, "unit": unit, **more}


def alias(name, unit, **more):
    return {"type": "alias", "alias": name, "unit": unit, **more}


def counts(variant, successes, trials, experiment="checkout", **more):
    numbers = {"successes": successes, "failures": trials - successes}
    return {"type": "counts", "experiment": experiment, "variant": variant, **numbers, **more}


def totals(*arguments, **more):
    return counts(*arguments, **more) | {"type": "totals"}


def definition(key="checkout", variants="AB", **more):
    listed = [each if isinstance(each, dict) else {"key": each} for each in variants]
    return {"key": key, "variants": listed, **more}


def rates(results, metric=0):
    """{variant: (successes, trials)}"""
    variants = results["metrics"][metric]["variants"]
    return {v["key"]: (v["successes"], v["successes"] + v["failures"]) for v in variants}


class Api:
    """Each method asserts success. For anything else, use `http` itself."""

    def __init__(self, http):
        self.http = http

    def create(self, key="checkout", variants="AB", **more):
        return self._call("POST", "experiments", definition(key, variants, **more))

    def edit(self, key="checkout", **fields):
        return self._call("PATCH", f"experiments/{key}", fields)

    def send(self, *events):
        return self._call("POST", "events", list(events))

    def void(self, receipt):
        return self._call("DELETE", f"batches/{receipt['batch']}")

    def look(self, key="checkout"):
        return self._call("POST", f"experiments/{key}/looks")

    def results(self, key="checkout"):
        return self.get(f"experiments/{key}/results")

    def get(self, path):
        return self._call("GET", path)

    def _call(self, method, path, body=None):
        response = self.http.request(method, f"/api/v1/{path}", json=body)
        assert response.is_success, response.text
        return response.json()
