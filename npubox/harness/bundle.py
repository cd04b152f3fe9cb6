"""Runs one of our own bundles through its C entry point. The program uses only ACL, so any box can build it."""

from pathlib import Path

from kb.platform import Platform
from kernelsrc.bundle import Bundle, Entry
from npubox.harness.harness import FOLDER, PROGRAM, render, stage_call
from npuemu.build import Builder
from opspec.call import Call
from portio.atomic import write_atomically


class BundleHarness:
    def entries(self, bundle: Bundle, platform: Platform) -> tuple[Entry, ...]:
        return (Entry(name=bundle.manifest.entry, parameters=bundle.manifest.parameters),)

    def build(self, bundle: Bundle, builder: Builder) -> Path:
        project = builder.tree.root.parent
        values = {"manifest": bundle.manifest, "source": builder.tree.root.name}
        write_atomically(project / "CMakeLists.txt", render("bundle.cmake.j2", **values))
        write_atomically(project / "runner.cpp", render("bundle.cpp.j2", **values))
        write_atomically(project / "case.h", (FOLDER / "case.h").read_bytes())
        return builder.project(project, {}, PROGRAM)

    def stage(self, bundle: Bundle, builder: Builder, built: Path, call: Call, folder: Path) -> list[str]:
        return [str(built), *stage_call(bundle, call, folder)]
