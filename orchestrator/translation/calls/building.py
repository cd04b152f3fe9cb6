"""What the build files of either form list."""

import posixpath

from orchestrator.translation.job import Job
from orchestrator.translation.port import Port
from workers.translate.cube.libraries import targets_in
from workers.translate.layout import FOLDER, ported_name


def build_values(job: Job, port: Port) -> dict[str, object]:
    """Host code may include the port's headers, and so needs the vendor's compiler too."""
    program = port.translated.program
    return {
        "libraries": targets_in(program.files.values()),
        "platform": job.platform,
        "sources": [ported_name(source) for source in program.sources],
        "as_asc": [name for name in map(ported_name, program.sources) if not name.endswith(".asc")],
        "folders": [posixpath.normpath(f"{FOLDER}/{folder}") for folder in dict.fromkeys((".", *program.folders))],
        "defines": [f"{key}={value}" for key, value in program.defines],
    }
