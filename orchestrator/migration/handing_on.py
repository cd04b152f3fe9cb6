"""Gives a port that the rewrites could not finish to a template or to the agents."""

from opspec.operators import built_in
from orchestrator.migration.tree import PortedTree
from orchestrator.runs import Run
from orchestrator.settings import Settings
from templates.families import find_family

PARTLY_PORTED = "partly-ported"


def hand_on(run: Run, tree: PortedTree, settings: Settings, *, is_at_fault: bool) -> bool:
    """Turns the run into one of the graph's, if that can do better. `is_at_fault` means that the port is wrong."""
    from orchestrator.request import Asked, make_request

    request, original = run.request(), tree.original
    assert request.migration is not None
    if request.migration.only or request.migration.apply:
        return False
    spec, review = built_in(original.bundle.manifest.op), original.review
    can_be_run = original.reference or original.cases or original.bundle.layout.form == "program"
    if spec and find_family(spec.name, tree.platform.target) and not can_be_run:
        asked = Asked(op=spec.name, source=original.folder, route="template")
    elif is_at_fault and request.model and original.reference and original.cases:
        source = (run.folder / PARTLY_PORTED / original.bundle.layout.folder).resolve()
        asked = Asked(None, original.cases, original.reference, source, review.kernel, "model", edges=review.edges)
    else:
        return False
    tree.root.rename(run.folder / PARTLY_PORTED)
    chip = {"target": tree.platform.target, "soc": tree.platform.soc, "model": request.model}
    task = make_request(settings.model_copy(update=chip), asked).task
    run.amend(request.model_copy(update={"task": task, "migration": None}))
    return True
