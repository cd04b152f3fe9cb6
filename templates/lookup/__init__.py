"""The lookup on vector cores: one copy for each wide row, and SIMT threads for narrow ones."""

from collections.abc import Mapping
from pathlib import Path

from pydantic import BaseModel, Field

from kb.platform import Platform
from templates.family import Rendered, apply_settings, manifest_of, render_folder, require_fit

OP = "embedding_lookup"
# SIMT takes its data cache out of UB, and a launch fails if less than this is left.
SIMT_CACHE_BYTES = 32 * 1024
# Narrow rows take two tiles of twice the size.
NARROW_TILES = 4


class Parameters(BaseModel, frozen=True):
    tile_bytes: int = Field(16384, ge=1024, multiple_of=256, description="bytes of output in a tile of wide rows")
    ring_depth: int = Field(10, ge=2, le=16, description="tiles of wide rows in flight")
    # A tile never has more rows than this, and one copy moves at most 4,095.
    id_batch: int = Field(2048, ge=8, le=4088, multiple_of=8, description="ids that a core fetches at once")
    narrow_bytes: int = Field(512, ge=0, le=1024, description="rows of fewer bytes are gathered by SIMT threads")
    cached_mib: int = Field(64, ge=0, le=1 << 28, description="a table of up to so many MiB is always read through L2")

    def needs(self) -> dict[str, int]:
        """Bytes of each memory. The bundle's tiling header asserts the same limit when it is compiled."""
        tiles = max(self.ring_depth + 1, NARROW_TILES)  # Wide rows have a tile of zeros beside their ring.
        return {"ub": tiles * self.tile_bytes + 2 * self.id_batch * 8 + SIMT_CACHE_BYTES}


class Lookup:
    op = OP
    targets: tuple[str, ...] = ("a5",)
    parameters: type[BaseModel] = Parameters

    def configure(self, platform: Platform, settings: Mapping[str, str]) -> Parameters:
        parameters = apply_settings(Parameters, settings)
        require_fit(platform, parameters.needs(), parameters)
        return parameters

    def render(self, platform: Platform, settings: Mapping[str, str]) -> Rendered:
        manifest = manifest_of(OP, platform)
        files = render_folder(
            Path(__file__).parent / "bundle",
            **self.configure(platform, settings).model_dump(),
            simt_cache_bytes=SIMT_CACHE_BYTES,
            platform=platform,
            manifest=manifest,
        )
        return Rendered(manifest, files)
