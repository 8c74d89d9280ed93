"""A metric's `where`. Attributes are kept in the log alone, and read only for such metrics."""

from sqlalchemy import ColumnElement, FromClause, func, select

from likelier.store.attributes import attribute_text
from likelier.store.tables.experiments import counted_filters, counted_metrics
from likelier.store.tables.log import events

_metric, _filter = counted_metrics.c, counted_filters.c


def passes(conversions: FromClause) -> ColumnElement[bool]:
    """Whether a conversion has one of the wanted values for each of the metric's attributes."""
    event = conversions.c
    details = select(events.c.details).where(
        events.c.batch_id == event.batch_id, events.c.position == event.position
    )
    value = attribute_text(details.correlate(conversions).scalar_subquery(), _filter.attribute)
    matching = select(func.count()).where(
        _filter.experiment_id == _metric.experiment_id,
        _filter.metric == _metric.metric,
        _filter.value == value,
    )
    matches = matching.correlate(counted_metrics, conversions).scalar_subquery()
    return (_metric.filters == 0) | (_metric.filters == matches)
