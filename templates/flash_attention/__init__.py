"""Attention as a MIX kernel: the cube core does both products, and its two vector cores the online softmax."""

from collections.abc import Mapping
from pathlib import Path

from pydantic import BaseModel, Field

from kb.platform import Platform
from opspec.attention.contract import MAX_HEAD_SIZE
from templates.family import Rendered, apply_settings, manifest_of, render_folder, require_fit

OP = "flash_attention_score"
FULL_TILE_HEAD = 128  # Larger heads take shorter tiles.
LANES = 64  # fp32 values in a vector register. Each vector core keeps one query in each.


class Parameters(BaseModel, frozen=True):
    query_tile: int = Field(2 * LANES, ge=32, le=2 * LANES, multiple_of=32, description="queries in a task")
    key_tile: int = Field(128, ge=16, multiple_of=16, description="keys in a step")
    # Each step in flight has a flag, after the four for scores and partial results. Flags stop at id 10.
    ring_depth: int = Field(4, ge=2, le=7, description="steps in flight between the two products")
    fetch_depth: int = Field(5, ge=2, le=8, description="steps whose keys and values L1 holds")
    key_rotation: int = Field(4, ge=1, le=32, description="key tiles that neighbouring cores take in rotated order")
    key_heads_dealt: int = Field(16, ge=1, le=64, description="key heads whose causal tasks are dealt together")

    def needs(self) -> dict[str, int]:
        """Bytes of each memory. The bundle's buffers header asserts the same limits when it is compiled."""
        queries, keys, depth = self.query_tile, self.key_tile, self.ring_depth
        short_queries, short_keys = max(queries // 64 * 32, 32), max(keys // 32 * 16, 16)
        query_elements = max(queries * FULL_TILE_HEAD, short_queries * MAX_HEAD_SIZE)
        key_elements = max(keys * FULL_TILE_HEAD, short_keys * MAX_HEAD_SIZE)
        value_slots = max(depth, self.fetch_depth)
        key_slots = 2 + value_slots - depth
        rows = queries // 2
        # A row each of pse, mask and drop bits.
        beside_scores = (short_keys * 2 + 32) + (-(-short_keys // 32) * 32 + 32) + 32
        return {
            "l0a": 2 * 2 * max(key_elements, keys * queries),
            "l0b": 2 * 2 * max(query_elements, key_elements),
            "l0c": 4 * 4 * max(queries * keys, query_elements),
            "l1": 2 * (2 * query_elements + (key_slots + value_slots) * key_elements + depth * keys * queries),
            "ub": 2 * max(keys * LANES * 4, short_keys * LANES * 4 + rows * beside_scores)
            + 3 * query_elements // 2 * 4
            + LANES * 4
            + 2 * (keys + 1) * LANES * 2
            + (depth + 1) * 4 * LANES * 4
            + 2 * (query_elements + rows * 2 * 32),
        }


class FlashAttention:
    op = OP
    targets: tuple[str, ...] = ("a5",)
    parameters: type[BaseModel] = Parameters

    def configure(self, platform: Platform, settings: Mapping[str, str]) -> Parameters:
        parameters = apply_settings(Parameters, settings)
        require_fit(platform, parameters.needs(), parameters)
        return parameters

    def render(self, platform: Platform, settings: Mapping[str, str]) -> Rendered:
        manifest = manifest_of(OP, platform, workspace=True)
        files = render_folder(
            Path(__file__).parent / "bundle",
            **self.configure(platform, settings).model_dump(),
            full_tile_head=FULL_TILE_HEAD,
            largest_head=MAX_HEAD_SIZE,
            platform=platform,
            manifest=manifest,
        )
        return Rendered(manifest, files)
