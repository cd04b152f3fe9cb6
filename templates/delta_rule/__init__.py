"""The gated delta rule as MIX kernels: one that prepares chunks and scans the states, and three for the gradients."""

from collections.abc import Mapping
from pathlib import Path

from pydantic import BaseModel, Field

from kb.platform import Platform
from templates.family import Rendered, apply_settings, manifest_of, render_folder, require_fit

FORWARD, BACKWARD = "gated_delta_rule_fwd", "gated_delta_rule_bwd"
LARGEST_HEAD = 128

# Bytes, as the bundle's buffers header names them.
_VECTOR, _SQUARE, _ROWS = 64 * 4, 64 * 64 * 2, 64 * LARGEST_HEAD * 2
_STAGED_SQUARE, _RECORD = 4 * 65 * 32, 2 * _SQUARE + 3 * _ROWS


class ForwardParameters(BaseModel, frozen=True):
    chains: int = Field(2, ge=1, le=2, description="scans that a core takes turns on")
    fetch_depth: int = Field(3, ge=1, description="chunks whose operands a scan may hold in L1")

    def needs(self) -> dict[str, int]:
        """Bytes of each memory that depend on the parameters. The buffers header asserts the same limits."""
        return {"l1": 4 * _RECORD + 2 * (3 * _ROWS + _SQUARE) + self.fetch_depth * 2 * _ROWS}


class BackwardParameters(ForwardParameters, frozen=True):
    # A chain has two flags, which stop at id 10.
    chains: int = Field(2, ge=1, le=5, description="scans that a core takes turns on")
    fetch_depth: int = Field(2, ge=1, description="chunks whose operands a scan may hold in L1")
    ring_depth: int = Field(3, ge=2, description="cube results that may wait in UB for the gradient kernel")

    def needs(self) -> dict[str, int]:
        """The forward kernel fits wherever the scan does."""
        scan = self.chains * (3 * _ROWS + 2 * _STAGED_SQUARE + 72 * 4) + _ROWS
        gradient = 20 * _VECTOR + (6 + 2 * self.ring_depth) * _ROWS + 6 * _STAGED_SQUARE
        return {
            "l1": 2 * _SQUARE + self.chains * 2 * (_ROWS + _SQUARE) + self.fetch_depth * (2 * _RECORD + _SQUARE),
            "ub": max(scan, gradient),
        }


class _DeltaRule:
    op: str
    targets: tuple[str, ...] = ("a5",)
    parameters: type[BaseModel]
    _left_out: tuple[str, ...]

    def configure(self, platform: Platform, settings: Mapping[str, str]) -> BaseModel:
        parameters = apply_settings(self.parameters, settings)
        assert isinstance(parameters, ForwardParameters)
        require_fit(platform, parameters.needs(), parameters)
        return parameters

    def render(self, platform: Platform, settings: Mapping[str, str]) -> Rendered:
        manifest = manifest_of(self.op, platform, workspace=True)
        files = render_folder(
            Path(__file__).parent / "bundle",
            **{"ring_depth": None} | self.configure(platform, settings).model_dump(),
            backward=self.op == BACKWARD,
            largest_head=LARGEST_HEAD,
            platform=platform,
            manifest=manifest,
        )
        names = {"python/binding.py": manifest.binding[0], "tests/test.cpp": manifest.tests[0]}
        kept = (name for name in files if not any(part in name for part in self._left_out))
        return Rendered(manifest, {names.get(name, name): files[name] for name in kept})


class DeltaRuleForward(_DeltaRule):
    op = FORWARD
    parameters: type[BaseModel] = ForwardParameters
    _left_out = (BACKWARD, "_places", "_prepare_", "_scan_", "_gradient_")


class DeltaRuleBackward(_DeltaRule):
    """Its library also has the forward's entry point, and its binding joins the two."""

    op = BACKWARD
    parameters: type[BaseModel] = BackwardParameters
    _left_out = ()
