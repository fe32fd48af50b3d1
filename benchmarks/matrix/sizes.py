"""The frames' sizes, as (rows, columns)."""

SHAPES = ((256, 256), (512, 512), (1000, 1300), (2048, 2048))


def label(shape):
    return f"{shape[0]}²" if shape[0] == shape[1] else f"{shape[0]}×{shape[1]}"
