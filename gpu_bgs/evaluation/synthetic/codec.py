"""What a camera's encoder does to a film."""

from collections.abc import Iterable, Iterator
from fractions import Fraction

import numpy as np

from .scene import Shot


def through_h264(
    shots: Iterable[Shot], quality: int, key_interval: int, kbits: int | None = None
) -> Iterator[Shot]:
    """Encode and decode each shot. `quality` is x264's CRF: 18 is fine, and 40 starved.

    `kbits` limits the rate, as cameras do, in kbit for 25 frames.
    """
    import av

    encoder, decoder = av.CodecContext.create("libx264", "w"), av.CodecContext.create("h264", "r")
    encoder.pix_fmt, encoder.framerate, encoder.time_base = "yuv420p", Fraction(25), Fraction(1, 25)
    encoder.thread_count = decoder.thread_count = 1
    encoder.options = {
        "crf": str(quality),
        "g": str(key_interval),
        "preset": "superfast",
        "tune": "zerolatency",
    }
    if kbits:
        encoder.options |= {"maxrate": f"{kbits}k", "bufsize": f"{kbits // 2}k"}
    for shot in shots:
        if not encoder.is_open:
            encoder.height, encoder.width = shot.truth.shape
        (packet,) = encoder.encode(av.VideoFrame.from_ndarray(shot.frame, format="bgr24"))
        yield shot._replace(frame=np.asarray(decoder.decode(packet)[0].to_ndarray(format="bgr24"), np.uint8))
