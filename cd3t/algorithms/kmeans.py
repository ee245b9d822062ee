"""k-means on many small sets of points at once. scikit-learn would need a call for each set."""

import torch
from torch import Tensor

from cd3t.nets.layers import one_hot

RESTARTS = ITERATIONS = 10


def batched_kmeans(points: Tensor, count: int, generator: torch.Generator) -> Tensor:
    """Labels [sets, points] for `points` [sets, points, features]: the best of k-means++ starts.

    All distances follow from those between the points, so no centre is ever formed.
    """
    centred = points - points.mean(1, keepdim=True)
    products = centred @ centred.mT
    norms = products.diagonal(dim1=1, dim2=2)
    squares = (norms[:, :, None] + norms[:, None] - 2 * products).clamp(min=0)
    squares = squares[:, None].expand(-1, RESTARTS, -1, -1)  # [sets, restarts, points, points]

    to_seeds: list[Tensor] = []
    for _ in range(count):
        odds = torch.stack(to_seeds).amin(0) if to_seeds else torch.ones_like(squares[..., 0])
        race = -torch.rand(odds.shape, generator=generator, device=odds.device).log()
        seed = (odds / race).argmax(-1)  # draws in proportion to the odds
        to_seeds.append(squares.take_along_dim(seed[..., None, None], 2).squeeze(2))
    distances = torch.stack(to_seeds, -1)

    for _ in range(ITERATIONS):
        members = one_hot(distances.argmin(-1), count)
        sizes = members.sum(2, keepdim=True)
        shares = members / sizes.clamp(min=1)
        to_members = squares @ shares
        spread = (shares * to_members).sum(2, keepdim=True) / 2
        distances = torch.where(sizes > 0, to_members - spread, torch.inf)
    nearest, labels = distances.min(-1)
    return labels.take_along_dim(nearest.sum(-1).argmin(1)[:, None, None], 1).squeeze(1)
