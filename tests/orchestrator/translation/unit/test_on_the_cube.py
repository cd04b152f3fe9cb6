"""`port run` on a program whose kernels belong on the cube."""

from pathlib import Path

SOURCE = Path(__file__).with_name("block.cu")


def test_the_templates_do_the_work_and_other_launches_keep_the_threads(port):
    result = port("run", "--source", SOURCE, "--out", "out", "--json").json
    assert (result["verdict"], result["route"]) == ("passed", "template")
    assert len(result["translation"]["compared_with"]) == 2
    said = [each["message"] for each in result["findings"] if each["rule"] == "PERFORMANCE"]
    for kernel, folder in (("attention", "flash_attention_score"), ("matmul", "matmul_to_fp32")):
        assert any(each.startswith(kernel) and f"op_kernel/cube/{folder}/" in each for each in said)
        assert "--enable-simt" not in (port.folder / "out/op_kernel/cube" / folder / "CMakeLists.txt").read_text()
    # The program checks this launch too, so it passes only if the guard leaves it to the threads.
    assert any("scales the product by -1" in each for each in said)
