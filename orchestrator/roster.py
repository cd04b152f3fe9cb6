"""Who writes and who judges. Workers that need no model come first."""

from gates.architecture import ArchitectureGate
from gates.delegation import DelegationGate
from gates.gate import Gate
from gates.precision import PrecisionGate
from workers.template import TemplateWorker
from workers.worker import Worker

WORKERS: tuple[Worker, ...] = (TemplateWorker(),)
GATES: tuple[Gate, ...] = (PrecisionGate(), ArchitectureGate(), DelegationGate())
