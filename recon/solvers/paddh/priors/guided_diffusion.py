"""OpenAI's guided-diffusion checkpoints, such as `256x256_diffusion_uncond.pt`, as a diffusers network.

The sizes are read from the tensors. What they cannot show is taken from that file's published settings:
64 channels to a head, heads split before query, key and value, and 1000 linear steps.
"""

import itertools
from collections.abc import Iterator, Mapping

import torch
from diffusers.models.unets.unet_2d import UNet2DModel
from diffusers.schedulers.scheduling_ddpm import DDPMScheduler
from torch import Tensor

Weights = Mapping[str, Tensor]
_HEAD_CHANNELS = 64
_ENDS = {
    "time_embed.0": "time_embedding.linear_1",
    "time_embed.2": "time_embedding.linear_2",
    "input_blocks.0.0": "conv_in",
    "out.0": "conv_norm_out",
    "out.2": "conv_out",
}
_RESIDUAL = {
    "in_layers.0": "norm1",
    "in_layers.2": "conv1",
    "emb_layers.1": "time_emb_proj",
    "out_layers.0": "norm2",
    "out_layers.3": "conv2",
    "skip_connection": "conv_shortcut",
}


def converted(weights: Weights) -> tuple[UNet2DModel, DDPMScheduler]:
    """Every weight of the network must be in the file; none is left random."""
    levels, depth = _levels_and_depth(weights)
    firsts = [f"input_blocks.{1 + level * (depth + 1)}" for level in range(levels)]
    attends = [f"{block}.1.qkv.weight" in weights for block in firsts]
    given, taken = len(weights["out.2.weight"]), weights["input_blocks.0.0.weight"].shape[1]
    with torch.device("meta"):
        network = UNet2DModel(
            sample_size=2 ** (levels + 2),
            in_channels=taken,
            out_channels=given,
            block_out_channels=tuple(len(weights[f"{block}.0.in_layers.2.weight"]) for block in firsts),
            down_block_types=tuple("AttnDownBlock2D" if a else "ResnetDownsampleBlock2D" for a in attends),
            up_block_types=tuple("AttnUpBlock2D" if a else "ResnetUpsampleBlock2D" for a in attends[::-1]),
            layers_per_block=depth,
            downsample_type="resnet",
            upsample_type="resnet",
            resnet_time_scale_shift="scale_shift",
            attention_head_dim=_HEAD_CHANNELS,
            attn_norm_num_groups=32,
        )
    if "label_emb.weight" in weights:
        raise ValueError("The network wants a class label.")
    network.load_state_dict(dict(_renamed(weights, levels, depth)), assign=True)
    return network, DDPMScheduler(variance_type="learned_range" if given == 2 * taken else "fixed_large")


def _levels_and_depth(weights: Weights) -> tuple[int, int]:
    """On the way up, each level has `depth` + 1 blocks, the last of which also upsamples."""
    blocks = len({name.split(".")[1] for name in weights if name.startswith("output_blocks.")})
    upsampling = [
        block
        for block in range(blocks)
        if any(f"output_blocks.{block}.{part}.in_layers.0.weight" in weights for part in (1, 2))
    ]
    levels = len(upsampling) + 1
    return levels, blocks // levels - 1


def _places(weights: Weights, levels: int, depth: int) -> Iterator[tuple[str, str]]:
    """Yield the old and new name of each residual and attention block that there may be."""
    yield from (("middle_block.0", "mid_block.resnets.0"), ("middle_block.2", "mid_block.resnets.1"))
    yield "middle_block.1", "mid_block.attentions.0"
    for level, layer in itertools.product(range(levels), range(depth + 1)):
        index = level * (depth + 1) + layer
        old, new = f"input_blocks.{index + 1}", f"down_blocks.{level}"
        yield f"{old}.0", f"{new}.resnets.{layer}" if layer < depth else f"{new}.downsamplers.0"
        yield f"{old}.1", f"{new}.attentions.{layer}"
        old, new = f"output_blocks.{index}", f"up_blocks.{level}"
        attends = f"{old}.1.qkv.weight" in weights
        yield f"{old}.0", f"{new}.resnets.{layer}"
        yield f"{old}.{1 + attends}", f"{new}.upsamplers.0"
        if attends:
            yield f"{old}.1", f"{new}.attentions.{layer}"


def _renamed(weights: Weights, levels: int, depth: int) -> Iterator[tuple[str, Tensor]]:
    for kind in ("weight", "bias"):
        for old, new in _ENDS.items():
            yield f"{new}.{kind}", weights[f"{old}.{kind}"]
        for old, new in _places(weights, levels, depth):
            for old_part, new_part in _RESIDUAL.items():
                if (name := f"{old}.{old_part}.{kind}") in weights:
                    yield f"{new}.{new_part}.{kind}", weights[name]
            if (name := f"{old}.qkv.{kind}") in weights:
                by_head = weights[name].squeeze().unflatten(0, (-1, 3, _HEAD_CHANNELS))
                for letter, part in zip("qkv", by_head.unbind(1), strict=True):
                    yield f"{new}.to_{letter}.{kind}", part.flatten(0, 1)
                yield f"{new}.group_norm.{kind}", weights[f"{old}.norm.{kind}"]
                yield f"{new}.to_out.0.{kind}", weights[f"{old}.proj_out.{kind}"].squeeze()
