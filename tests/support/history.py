from tests.support.api import counts


def finish(api, history, name="old", **more):
    """Runs and stops an experiment for each {variant: (successes, trials)}."""
    for number, variants in enumerate(history):
        key = f"{name}-{number}"
        api.create(key, variants, **more)
        api.send(*(counts(variant, *numbers, key) for variant, numbers in variants.items()))
        api.edit(key, status="stopped")
