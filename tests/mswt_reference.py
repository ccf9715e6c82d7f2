"""The MSWT as its definition reads, and ssqueezepy's version, to hold the fast one against."""

import numpy as np

from judder.core.dsp.mswt import row_frequencies


def plain_mswt(window, params):
    """One window to (frequency scales, rows, columns): float64, every sample, whole wavelets."""
    n = len(window)
    frequency = np.fft.fftfreq(n)
    spectrum = np.fft.fft(faded(window, params))
    centres = np.geomspace(params.low, params.high, params.scales)[:, None]
    log_span = np.log(params.high / params.low)
    images = np.zeros((len(params.frequency_scales), params.rows, n))
    for image, multiple in zip(images, params.frequency_scales, strict=True):
        w0 = params.morlet_w0 * multiple
        wavelets = np.exp(-0.5 * (w0 * (frequency / centres - 1)) ** 2) * (frequency > 0)
        wavelets *= 2 * w0 / np.sqrt(2 * np.pi) * log_span / (params.scales - 1)
        w = np.fft.ifft(spectrum * wavelets)
        dw = np.fft.ifft(spectrum * wavelets * 2j * np.pi * frequency)
        instantaneous = np.maximum((dw / w).imag / (2 * np.pi), 1e-12)
        row = np.rint(np.log(instantaneous / params.low) / log_span * (params.rows - 1)).astype(int)
        inside = (row >= 0) & (row < params.rows)
        np.add.at(image, (row[inside], np.nonzero(inside)[1]), np.abs(w[inside]))
    return pool(images, params.columns)


def faded(window, params):
    from scipy.signal.windows import tukey

    return (window - window.mean()) * tukey(2 * len(window) + 1, 2 * params.fade)[1::2]


def pool(images, columns):
    """(..., n) to (..., columns), by the mean of the samples in each."""
    n = images.shape[-1]
    members = ((np.arange(n) + 0.5) * columns // n)[:, None] == np.arange(columns)
    return images @ (members / members.sum(axis=0))


def ssqueezepy_calls(params):
    """For each frequency scale, the arguments of `ssq_cwt` with our wavelet at our scales."""
    from ssqueezepy import Wavelet

    centres = np.geomspace(params.high, params.low, params.scales)
    return [
        {"wavelet": Wavelet(("morlet", {"mu": w0})), "scales": w0 / (2 * np.pi * centres)}
        for w0 in params.morlet_w0 * np.array(params.frequency_scales)
    ]


def ssqueezepy_mswt(window, params):
    """ssqueezepy's complex transform on our rows, as magnitudes pooled to our columns."""
    from ssqueezepy import ssq_cwt

    rows = row_frequencies(params)
    images = [
        np.abs(
            ssq_cwt(faded(window, params), ssq_freqs=rows, padtype=None, flipud=False, **call)[0]
        )
        for call in ssqueezepy_calls(params)
    ]
    return pool(np.stack(images), params.columns)


def correlation(ours, theirs):
    """Pearson's r of the worst of the images."""
    return min(np.corrcoef(a.ravel(), b.ravel())[0, 1] for a, b in zip(ours, theirs, strict=True))
