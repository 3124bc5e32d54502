"""A network's weights on disk, as safetensors: data that runs no code when it is read."""

from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import nn

from ...core.errors import InputError

FORMAT = {"synthgate": "1"}


def save_weights(network: nn.Module, path: Path) -> None:
    save_file({name: value.cpu().contiguous() for name, value in network.state_dict().items()}, path, FORMAT)


def load_weights(network: nn.Module, path: Path) -> None:
    """Fills a network of the shape that was saved, and leaves it in evaluation mode."""
    unusable = InputError(f"{path}: not the saved weights of this model with these settings. Train it again.")
    try:
        with safe_open(path, "pt") as stored:
            if stored.metadata() != FORMAT:
                raise unusable
            network.load_state_dict({name: stored.get_tensor(name) for name in stored.keys()})  # noqa: SIM118
    except (OSError, SafetensorError, RuntimeError):
        raise unusable from None
    network.eval()
