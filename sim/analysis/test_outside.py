"""Third-party quantised files, through every command that applies to them."""

import subprocess

import pytest

CLASSIFIERS = ["TFC_1W1A", "TFC_2W2A", "qkeras_jettagging", "unsw_nb15-mlp-w2a2", "brev_qcdq", "brev_qonnx"]
CLASSIFIERS += ["ort_qdq", "ort_qdq_pc", "ort_qop"]


@pytest.mark.parametrize(
    "name", [*(f"{n}.onnx" for n in CLASSIFIERS), "hello_world_int8.tflite", "ad01_int8.tflite"]
)
def test_every_command(cli, outside, tmp_path, name):
    net = outside / "quantized" / name
    data, is_large = net.with_suffix(".npz"), name.startswith("ad01")
    checked = cli(
        "cosim",
        net,
        data,
        "--sample",
        20 if is_large else 12,
        "--pattern",
        "0" if is_large else "0,9",
        "--json",
    )
    assert (checked.status, checked.json["mismatches"]) == (0, 0)
    assert checked.json["visible"] > 0
    campaign = cli("faults", net, data, *["--sample", 2000] * is_large, "--json").json
    assert campaign["critical"] or campaign["mse"]
    if campaign["tolerance"]:
        assert cli("harden", net, data, "--memories-only", "--json").json["recommended"]["critical"] == 0
    assert cli("export", net, data, "--vectors", 2, "-o", "rtl").status == 0
    bench = "iverilog -g2005 -o tb.vvp stuckat_tb.v -f files.f && vvp tb.vvp"
    assert "PASS" in subprocess.check_output(bench, shell=True, cwd=tmp_path / "rtl", text=True)
