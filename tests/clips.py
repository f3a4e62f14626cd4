"""Small videos whose frames carry their own numbers, and a detector that needs no download."""

from fractions import Fraction

import av
import numpy as np

BITS = 8
B_FRAMES = {"x264-params": "keyint=12:bframes=3:b-adapt=0:scenecut=0:threads=1"}


def numbered(number, size=(128, 96)):
    """`number` in binary along the top, and a red square that moves right by a pixel a frame."""
    image = np.full((size[1], size[0], 3), 90, np.uint8)
    for bit in range(BITS):
        image[:16, 16 * bit : 16 * bit + 16] = 255 * (number >> bit & 1)
    image[40:70, 10 + number : 30 + number] = (0, 0, 255)
    return image


def number_in(image):
    return None if image is None else sum(int(image[8, 16 * bit + 8].mean() > 128) << bit for bit in range(BITS))


def find_square(image):
    y, x = np.nonzero((image[..., 2] > 180) & (image[..., 1] < 60))
    return [[x.min(), y.min(), x.max() + 1, y.max() + 1, 0.9]]


def make_clip(path, count=40, *, fps=25, codec="libx264", options=B_FRAMES, millis=None, rotation=None, **more):
    size, first = more.get("size", (128, 96)), more.get("first", 0)
    muxing = {"movflags": "+faststart"} if path.suffix == ".mp4" else {}
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(path, "w", options=muxing) as container:
        stream = container.add_stream(codec, Fraction(fps), options=options)
        stream.cctx.width, stream.cctx.height = size
        stream.cctx.pix_fmt = "yuv444p" if size[0] % 2 else "yuvj420p" if codec == "mjpeg" else "yuv420p"
        stream.cctx.time_base = tick = Fraction(1, 1000) if millis else 1 / Fraction(fps)
        if "title" in more:
            container.metadata["title"] = stream.metadata["title"] = more["title"]
        if rotation is not None:
            stream.set_display_rotation(rotation, hflip=more.get("mirrored", False))
        for index in range(count):
            frame = av.VideoFrame.from_ndarray(numbered(index + 1, size), format="bgr24")
            frame.pts, frame.time_base = millis[index] if millis else first + index, tick
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def make_clip_with_latin1_tags(path):
    data = make_clip(path, options={"bf": "0"}, title="Entr?e cam?ra").read_bytes()
    assert b"Entr?e" in data
    path.write_bytes(data.replace(b"Entr?e cam?ra", "Entrée caméra".encode("latin-1")))
    return path


def packet_spans(path):
    """Where each frame's bytes lie, in the order of showing."""
    with av.open(path) as container:
        return [span[1:] for span in sorted((p.pts, p.pos, p.size) for p in container.demux(video=0) if p.size)]


def overwrite(path, start, size):
    data = bytearray(path.read_bytes())
    data[start : start + size] = b"\xff" * size
    path.write_bytes(data)


def make_sequence(folder, count=20, fps=25):
    """A MOTChallenge sequence without pixels, whose one object is the red square."""
    (folder / "det").mkdir(parents=True)
    (folder / "det/det.txt").write_text("".join(f"{n},-1,{10 + n},40,20,30,0.9\n" for n in range(1, count + 1)))
    (folder / "seqinfo.ini").write_text(f"[Sequence]\nframeRate={fps}\nseqLength={count}\nimWidth=128\nimHeight=96\n")
    return folder


def make_model(folder, labels=("N/A", "person", "car")):
    """A tiny DETR with random weights, which calls everything class 1."""
    import torch
    import transformers as tf

    torch.manual_seed(0)
    backbone = tf.ResNetConfig(embedding_size=4, hidden_sizes=[4] * 4, depths=[1] * 4, out_features=["stage4"])
    sizes = {"layers": 1, "ffn_dim": 8, "attention_heads": 1}
    sizes = {f"{part}_{name}": size for part in ("encoder", "decoder") for name, size in sizes.items()}
    config = tf.DetrConfig(
        backbone_config=backbone, d_model=16, num_queries=4, id2label=dict(enumerate(labels)), **sizes
    )
    model = tf.DetrForObjectDetection(config)
    model.class_labels_classifier.bias.data[1] = 6
    model.save_pretrained(folder)
    tf.DetrImageProcessor().save_pretrained(folder)
    return folder
