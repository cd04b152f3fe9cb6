"""Who writes. Workers that need no model come first."""

from workers.template import TemplateWorker
from workers.worker import Worker

WORKERS: tuple[Worker, ...] = (TemplateWorker(),)
# The agents are nodes of the graph, and take what no Worker fits or finishes.
MODEL = "model"
# These edit the user's own source, and so write no bundle from a Task.
MIGRATE, TRANSLATE = "migrate", "translate"
ROUTES = (*(worker.route for worker in WORKERS), MIGRATE, TRANSLATE, MODEL)
