"""A job as the request that its command line would have made."""

from orchestrator.batch.jobs import BUILDING_KEYS, Job
from orchestrator.runs import Request
from orchestrator.settings import Settings, load_settings

LIMITS = ("max_rounds", "max_requests", "max_idle", "max_tokens", "max_cost", "max_minutes")
_OF_A_REVIEW = (
    *("op", "reference", "cases", "kernel", "include", "defines"),
    *("vendor_tree", "before", "check", "static", "seed", "untrusted"),
)
_SETTINGS = ("target", "soc", "jobs", "timeout", "min_roofline")


def limits_of(job: Job) -> dict[str, float]:
    return {name: getattr(job, name) for name in LIMITS if getattr(job, name) is not None}


def request_of(job: Job, **flags: object) -> tuple[Request, Settings]:
    """Without its box and its `out`, which come later. Raises InputError or Unavailable."""
    flags |= {name: getattr(job, name) for name in _SETTINGS if getattr(job, name) is not None}
    if job.review:
        from orchestrator.review.asking import ask

        review, settings = ask(
            job.review, flags, edges=not job.no_edge_shapes, **{name: getattr(job, name) for name in _OF_A_REVIEW}
        )
        return Request(review=review), settings

    from orchestrator.request import Asked, make_request

    settings = load_settings(None, **flags, families=job.families or None, model=job.model, **limits_of(job))
    pairs = tuple(f"{key}={value}" for key, value in job.set.items())
    asked = Asked(
        job.op,
        job.cases,
        job.reference,
        job.source,
        job.kernel,
        job.route,
        pairs,
        not job.no_edge_shapes,
        building={name: getattr(job, name) for name in BUILDING_KEYS},
    )
    return make_request(settings, asked).model_copy(update={"limits": limits_of(job), "tune": job.tune}), settings
