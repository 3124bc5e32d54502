"""The masked Transformer's network: one token for each field, attention across a row, and a linear head.

Shapes: B rows, F fields, W dense columns (a number has one, a category one for each class), d the token width.
`x` is (B, W), zero wherever `blank` (B, F) is 1. Together they are the paper's fixed value, which no real cell takes.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional


def _uniform(*shape: int, fan_in: int) -> nn.Parameter:
    return nn.Parameter((2 * torch.rand(shape) - 1) / fan_in**0.5)


class FeatureTokenizer(nn.Module):
    """Each token reads its own cell alone (Gorishniy, Rubachev, Khrulkov and Babenko, 2021)."""

    def __init__(self, owner: Tensor, fields: int, width: int) -> None:
        super().__init__()
        self.membership = nn.Buffer(functional.one_hot(owner).T.float())
        self.weight = _uniform(len(owner), width, fan_in=width)
        self.blank, self.bias = _uniform(fields, width, fan_in=width), _uniform(fields, width, fan_in=width)

    def forward(self, x: Tensor, blank: Tensor) -> Tensor:
        tokens = x[..., None] * self.weight
        if tokens.shape[1] != blank.shape[1]:
            tokens = self.membership @ tokens
        return tokens + blank[..., None] * self.blank + self.bias


class GlobalTokenizer(nn.Module):
    """The paper's Global Input Tokenizer: F feed-forward networks, each reading the whole corrupted row."""

    def __init__(self, owner: Tensor, fields: int, width: int) -> None:
        super().__init__()
        self.first = nn.Linear(len(owner) + fields, fields * width)
        self.second, self.bias = _uniform(fields, width, width, fan_in=width), _uniform(fields, width, fan_in=width)

    def forward(self, x: Tensor, blank: Tensor) -> Tensor:
        hidden = functional.gelu(self.first(torch.cat([x, blank], dim=1))).view(len(x), *self.bias.shape)
        return torch.einsum("bfd,fde->bfe", hidden, self.second) + self.bias


class LightTokenizer(nn.Module):
    """One network reads the whole row, and each field gates its summary. The size is linear in F, not quadratic."""

    def __init__(self, owner: Tensor, fields: int, width: int) -> None:
        super().__init__()
        self.own = FeatureTokenizer(owner, fields, width)
        self.summary = nn.Sequential(nn.Linear(len(owner) + fields, 8 * width), nn.GELU(), nn.Linear(8 * width, width))
        self.gate = nn.Parameter(torch.randn(fields, width))

    def forward(self, x: Tensor, blank: Tensor) -> Tensor:
        return self.own(x, blank) + self.gate * self.summary(torch.cat([x, blank], dim=1))[:, None]


TOKENIZERS = {"global": GlobalTokenizer, "feature": FeatureTokenizer, "light": LightTokenizer}


def _encoder_layer(width: int, heads: int) -> nn.Module:
    """Pre-norm (Xiong et al. 2020), without dropout. Attention is initialised like any other linear layer."""
    with torch.random.fork_rng():  # these first weights are replaced, so they use up no draws
        layer = nn.TransformerEncoderLayer(width, heads, 2 * width, 0.0, "gelu", batch_first=True, norm_first=True)
    layer.self_attn.in_proj_weight, layer.self_attn.in_proj_bias = nn.Linear(width, 3 * width).parameters()
    for linear in (layer.self_attn.out_proj, layer.linear1, layer.linear2):
        linear.reset_parameters()
    return layer


class MaskedTransformer(nn.Module):
    def __init__(self, owner: Tensor, tokenizer: str, width: int, layers: int, heads: int) -> None:
        """`owner` (W) is the field behind each dense column."""
        super().__init__()
        self.owner = nn.Buffer(owner)
        self.tokenizer = TOKENIZERS[tokenizer](owner, int(owner.max()) + 1, width)
        self.encoder = nn.Sequential(*(_encoder_layer(width, heads) for _ in range(layers)))
        self.head, self.bias = nn.Parameter(torch.zeros(len(owner), width)), nn.Parameter(torch.zeros(len(owner)))

    def forward(self, x: Tensor, blank: Tensor) -> Tensor:
        """(B, W): a number's value, and a category's logits."""
        tokens = self.encoder(self.tokenizer(x * (1 - blank[:, self.owner]), blank))
        return (tokens[:, self.owner] * self.head).sum(dim=2) + self.bias
