"""The product of two matrices on the cube cores, and that of a matrix and a vector as a stream on the vector cores."""

from collections.abc import Mapping
from pathlib import Path

from pydantic import BaseModel, Field

from kb.platform import Platform
from portio.errors import InputError
from templates.family import Rendered, apply_settings, manifest_of, render_folder, require_fit

OP = "matmul"
LEAST_STEP_BYTES = 64  # Of one row of an operand in L0: two fractals, which an int8 transpose takes together.
STREAM_SPAN = 2048  # The outputs, and the elements of the vector, that a vector core holds at a time.
STREAM_SLACK = 512


class Parameters(BaseModel, frozen=True):
    tile_m: int = Field(256, ge=32, multiple_of=32, description="most rows in a cube core's tile")
    tile_n: int = Field(256, ge=32, multiple_of=32, description="most columns in a cube core's tile")
    l1_steps: int = Field(4, ge=1, le=16, description="most L0 steps along K in one fetch to L1")
    band_mib: int = Field(32, ge=0, description="MiB of a that stay in L2 while b goes past")
    stream_kib: int = Field(32, ge=16, multiple_of=16, description="KiB of the matrix in one GEMV copy")
    stream_depth: int = Field(4, ge=2, le=12, description="GEMV copies in flight")

    def needs(self) -> dict[str, int]:
        """Bytes of each memory. The bundle's tiling and buffers headers assert the same limits when compiled."""
        return {
            "l0a": 2 * self.tile_m * LEAST_STEP_BYTES,
            "l0b": 2 * self.tile_n * LEAST_STEP_BYTES,
            "l0c": 4 * self.tile_m * self.tile_n,
            "bias": 2 * 4 * self.tile_n,
            "ub": self.stream_depth * (self.stream_kib * 1024 + STREAM_SLACK) + STREAM_SPAN * (2 * 2 + 6 * 4),
        }


class Matmul:
    """With `keeps_sums`, `c` is fp32 for fp16 and bf16 too. That is outside the operator's contract."""

    op = OP
    targets: tuple[str, ...] = ("a5",)
    parameters: type[BaseModel] = Parameters

    def __init__(self, *, keeps_sums: bool = False) -> None:
        self.keeps_sums = keeps_sums

    def configure(self, platform: Platform, settings: Mapping[str, str]) -> Parameters:
        parameters = apply_settings(Parameters, settings)
        require_fit(platform, parameters.needs(), parameters)
        # Where the profile does not know L2's size, the tiling still needs the band's bytes to fit in 32 bits.
        most = (platform.l2_bytes or 1 << 31) >> 20
        if parameters.band_mib > most:
            raise InputError(f"--set band_mib={parameters.band_mib}: L2 holds at most {most:,} MiB")
        return parameters

    def render(self, platform: Platform, settings: Mapping[str, str]) -> Rendered:
        manifest = manifest_of(OP, platform, workspace=True)
        files = render_folder(
            Path(__file__).parent / "bundle",
            **self.configure(platform, settings).model_dump(),
            least_step_bytes=LEAST_STEP_BYTES,
            stream_span=STREAM_SPAN,
            stream_slack=STREAM_SLACK,
            keeps_sums=self.keeps_sums,
            platform=platform,
            manifest=manifest,
        )
        return Rendered(manifest, files)
