"""Who writes. Workers that need no model come first."""

from workers.template import TemplateWorker
from workers.worker import Worker

WORKERS: tuple[Worker, ...] = (TemplateWorker(),)
# The agents are nodes of the graph, and take what no Worker fits or finishes.
MODEL = "model"
# A migration edits the user's own tree, and so writes no bundle from a Task.
MIGRATE = "migrate"
ROUTES = (*(worker.route for worker in WORKERS), MIGRATE, MODEL)
