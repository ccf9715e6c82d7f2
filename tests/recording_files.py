"""Writes the same (channels, n) samples in each format, with its rate, in g."""

from json import dumps

import h5py
import numpy as np
import pyuff
import soundfile
from nptdms import ChannelObject, TdmsWriter
from scipy.io import savemat

from judder.core.dsp.signal import Signal
from judder.core.recordings import write_wav


def wav(path, samples, rate_hz):
    write_wav(path, Signal(samples, rate_hz))


def flac(path, samples, rate_hz):
    soundfile.write(path, samples.T, rate_hz, "PCM_24")


def mat(path, samples, rate_hz):
    savemat(path, {"run": {"fs": rate_hz, "acc": samples.T}})


def mat73(path, samples, rate_hz):
    with h5py.File(path, "w", userblock_size=512) as file:
        file["run/acc"] = samples
        file["run/fs"] = [[float(rate_hz)]]
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file")


def npy(path, samples, rate_hz):
    np.save(path, np.column_stack([np.arange(samples.shape[1]) / rate_hz, *samples]))


def npz(path, samples, rate_hz):
    np.savez(path, acc=samples, sample_rate=rate_hz)


def tdms(path, samples, rate_hz):
    stated = {"wf_increment": 1 / rate_hz, "unit_string": "g"}
    with TdmsWriter(path) as file:
        for at in range(0, samples.shape[1], rate_hz):
            rows = enumerate(samples[:, at : at + rate_hz])
            file.write_segment([ChannelObject("run", f"ai{i}", row, stated) for i, row in rows])


def lvm(path, samples, rate_hz):
    def row(name, value):
        return name + f"\t{value}" * len(samples) + "\t"

    header = [
        *(
            "LabVIEW Measurement\t",
            "Separator\tTab",
            "X_Columns\tNo",
            "***End_of_Header***\t",
            "\t",
        ),
        f"Channels\t{len(samples)}" + "\t" * len(samples),
        row("Y_Unit_Label", "g"),
        row("Delta_X", f"{1 / rate_hz:.6f}"),
        "***End_of_Header***",
        "\t".join(["X_Value", *(f"ai{i}" for i in range(len(samples))), "Comment"]),
    ]
    np.savetxt(path, samples.T, "\t%.6f" * len(samples), header="\n".join(header), comments="")


def uff(path, samples, rate_hz):
    times = np.arange(samples.shape[1]) / rate_hz
    for i, row in enumerate(samples):
        function = {"type": 58, "func_type": 1, "rsp_node": i, "rsp_dir": 1, "ref_node": 0}
        function |= {"ref_dir": 1, "abscissa_spacing": 1, "ordinate_axis_units_lab": "g"}
        function |= {"orddenom_spec_data_type": 0, "abscissa_spec_data_type": 17}
        pyuff.UFF(str(path)).write_sets(function | {"x": times, "data": row.astype(float)}, "add")


def csv(path, samples, rate_hz):
    row = "%.6f" + ",%.6f" * len(samples) + "\n"
    with path.open("w") as file:
        print("time", *(f"ai{i}" for i in range(len(samples))), sep=",", file=file)
        for at in range(0, samples.shape[1], rate_hz):
            second = samples[:, at : at + rate_hz]
            table = np.column_stack([(at + np.arange(second.shape[1])) / rate_hz, *second])
            file.write(row * len(table) % tuple(table.ravel().tolist()))


def json(path, samples, rate_hz):
    axes = {f"ai{i}": row.astype(float).round(6).tolist() for i, row in enumerate(samples)}
    path.write_text(dumps({"fs": rate_hz, "unit": "g", "data": axes}))


WRITERS = {
    "a.json": json,
    "a.wav": wav,
    "a.flac": flac,
    "a.mat": mat,
    "v73.mat": mat73,
    "a.npy": npy,
    "a.npz": npz,
    "a.tdms": tdms,
    "a.lvm": lvm,
    "a.uff": uff,
    "a.csv": csv,
}
