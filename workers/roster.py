"""Who writes. Workers that need no model come first."""

from workers.template import TemplateWorker
from workers.worker import Worker

WORKERS: tuple[Worker, ...] = (TemplateWorker(),)
