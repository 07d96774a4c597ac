"""The subspace solve (section 3.3), with the paper's norms read as squared.

Eq. 5, 7, 8 and 9 see the image only through sums over pixels. `System` holds those sums, so tiles
add up to one solve for the whole image and an iteration costs nothing per pixel. There are
C planes, I basis kernels and J basis images.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

_TINY = 1e-30
_BLOCK = 192
_SETTLED = 1e-12  # A step that changes the error by less than this share of y'y is rounding.


def windows(images: Tensor, scale: int) -> Tensor:
    """The neighbourhoods x_N of Eq. 4: (B, C, J, sh, sw) to (B, h - 2, w - 2, C, J, (3s)^2)."""
    patches = images.unfold(3, 3 * scale, scale).unfold(4, 3 * scale, scale)
    return patches.permute(0, 3, 4, 1, 2, 5, 6).flatten(-2)


def products(kernels: Tensor, neighbourhoods: Tensor) -> Tensor:
    """z_p^ij = k_p^i . x_N^j: (..., I, T) and (..., J, T) to (..., I, J)."""
    return kernels @ neighbourhoods.mT


def solve_damped(gram: Tensor, moment: Tensor, damping: float | Tensor, steady: bool = True) -> Tensor:
    """(G + damping * diag G) c = b. Flat, black and clipped images make G itself singular.

    A `steady` ridge only guards the solve, and passes no gradient to G.
    """
    diagonal = (gram.detach() if steady else gram).diagonal(dim1=-2, dim2=-1)
    ridge = damping * diagonal + 1e-14 * diagonal.amax(dim=-1, keepdim=True) + _TINY
    return torch.linalg.solve_ex(gram + torch.diag_embed(ridge), moment.unsqueeze(-1)).result.squeeze(-1)


def solve_planes(gram: Tensor, moment: Tensor, damping: float, shared: bool) -> Tensor:
    """Coefficients (..., C, n) for each plane, or if `shared` the one set that suits all planes best."""
    if shared:
        return solve_damped(gram.sum(-3, keepdim=True), moment.sum(-2, keepdim=True), damping).expand_as(moment)
    return solve_damped(gram, moment, damping)


def _gram(columns: Tensor) -> Tensor:
    """Z'Z for Z (C, P, N). It is symmetric, so the blocks below the diagonal are copied and not computed."""
    count = columns.shape[2]
    gram = columns.new_empty(len(columns), count, count)
    for start in range(0, count, _BLOCK):
        rows = slice(start, start + _BLOCK)
        gram[:, rows, start:] = columns[..., rows].mT @ columns[..., start:]
        gram[:, rows, :start] = gram[:, :start, rows].mT
    return gram


@dataclass(frozen=True)
class System:
    """Z'Z (C, I, J, I, J), Z'y (C, I, J) and y'y (C), in float64."""

    gram: Tensor
    moment: Tensor
    energy: Tensor

    @classmethod
    def of(cls, z: Tensor, y: Tensor) -> "System":
        """From z (P, C, I, J) and y (P, C) at P samples."""
        columns = z.flatten(2).transpose(0, 1).double()
        observed = y.T.double().unsqueeze(-1)
        shape = z.shape[1:]
        return cls(
            _gram(columns).view(*shape, *shape[1:]),
            (columns.mT @ observed).view(shape),
            observed.square().sum(dim=(1, 2)),
        )

    def __add__(self, other: "System") -> "System":
        return System(self.gram + other.gram, self.moment + other.moment, self.energy + other.energy)

    def pooled(self) -> "System":
        """All planes as one, so that they share their coefficients."""
        return System(*(sums.sum(dim=0, keepdim=True) for sums in (self.gram, self.moment, self.energy)))

    def select(self, kernels: slice, images: slice) -> "System":
        gram = self.gram[:, kernels, images, kernels, images]
        return System(gram.contiguous(), self.moment[:, kernels, images], self.energy)

    def error(self, c_k: Tensor, c_x: Tensor) -> Tensor:
        """The objective of Eq. 8 for each plane."""
        e = (c_k[:, :, None] * c_x[:, None]).flatten(1)
        explained = torch.einsum("cn,cnm,cm->c", e, self.gram.flatten(3).flatten(1, 2), e)
        return self.energy - 2 * (e * self.moment.flatten(1)).sum(dim=1) + explained


def solve_kernel(system: System, c_x: Tensor, damping: float) -> Tensor:
    """Eq. 5: c_k (C, I) for a given image."""
    gram = torch.einsum("cijl,cj->cil", torch.einsum("cijlm,cm->cijl", system.gram, c_x), c_x)
    return solve_damped(gram, torch.einsum("cij,cj->ci", system.moment, c_x), damping)


def solve_image(system: System, c_k: Tensor, damping: float, shared: bool = False) -> Tensor:
    """Eq. 7: c_x (C, J) for a given kernel map."""
    gram = torch.einsum("cjlm,cl->cjm", torch.einsum("ci,cijlm->cjlm", c_k, system.gram), c_k)
    return solve_planes(gram, torch.einsum("cij,ci->cj", system.moment, c_k), damping, shared)


def rank_one_start(system: System, damping: float) -> tuple[Tensor, Tensor]:
    """Solve Eq. 8 as if e = c_k c_x' were free, then factor e by one power iteration."""
    gram = system.gram.flatten(3).flatten(1, 2)
    e = solve_damped(gram, system.moment.flatten(1), damping).view(system.moment.shape)
    # Basis images differ widely in size. Unweighted, the faintest would decide the factors.
    sizes = torch.einsum("cijij->cj", system.gram).sqrt()
    weighted = e * sizes[:, None]
    longest = weighted.norm(dim=2).argmax(dim=1)
    c_k = torch.einsum("cij,cj->ci", weighted, weighted[torch.arange(len(e)), longest])
    c_k = c_k / (c_k.norm(dim=1, keepdim=True) + _TINY)
    return c_k, torch.einsum("cij,ci->cj", e, c_k)


def solve_jointly(system: System, iterations: int, damping: float) -> tuple[Tensor, Tensor]:
    """Eq. 8 by the Gauss-Newton steps of Eq. 9. A step that raises the error is retried with more damping."""
    c_k, c_x = rank_one_start(system, damping)
    gram, moment = system.gram.flatten(3).flatten(1, 2), system.moment.flatten(1)
    eye_k, eye_x = (torch.eye(c.shape[1], dtype=c.dtype, device=c.device) for c in (c_k, c_x))
    error = system.error(c_k, c_x)
    caution = torch.full_like(error, damping)[:, None]
    for _ in range(iterations):
        # d e_ij / d [c_k, c_x]. It is singular along (c_k, -c_x), which leaves e unchanged.
        jacobian = torch.cat(
            [torch.einsum("il,cj->cijl", eye_k, c_x), torch.einsum("ci,jm->cijm", c_k, eye_x)], dim=3
        ).flatten(1, 2)
        residual = moment - torch.einsum("cnm,cm->cn", gram, (c_k[:, :, None] * c_x[:, None]).flatten(1))
        step = solve_damped(jacobian.mT @ gram @ jacobian, torch.einsum("cnv,cn->cv", jacobian, residual), caution)
        next_k, next_x = c_k + step[:, : c_k.shape[1]], c_x + step[:, c_k.shape[1] :]
        next_error = system.error(next_k, next_x)
        better = (next_error <= error)[:, None]
        c_k, c_x = torch.where(better, next_k, c_k), torch.where(better, next_x, c_x)
        caution = torch.where(better, (caution / 10).clamp(min=damping), caution * 10)
        if ((error - next_error).abs() <= _SETTLED * system.energy).all():
            break
        error = torch.minimum(error, next_error)
    return c_k, c_x


def solve_alternately(system: System, c_k: Tensor, iterations: int, damping: float) -> tuple[Tensor, Tensor]:
    """Eq. 7 and Eq. 5 in turn from a first kernel map, until the error settles or the rounds run out."""
    c_x = solve_image(system, c_k, damping)
    error = system.error(c_k, c_x)
    for _ in range(iterations):
        c_k = solve_kernel(system, c_x, damping)
        c_x = solve_image(system, c_k, damping)
        previous, error = error, system.error(c_k, c_x)
        if ((previous - error).abs() <= 1e-6 * previous.abs()).all():
            break
    return c_k, c_x


def solve_global(system: System, c_k: Tensor, iterations: int, damping: float, ridge: float, shared: bool) -> Tensor:
    """Alternation where c_k holds the taps of one free kernel for each plane, summing to 1 as in Eq. 3."""
    taps, images = (_Triangle(side, c_k.device) for side in system.moment.shape[1:])
    # As one matrix from pairs of taps to pairs of images, so that each half of a round is one small product with it.
    first, second = taps.rows[:, None], taps.columns[:, None]
    pairs = system.gram[:, first, images.rows, second, images.columns]
    pairs = (pairs + system.gram[:, first, images.columns, second, images.rows]) / 2
    for _ in range(iterations):
        total = c_k.sum(dim=1, keepdim=True)
        c_k = c_k / torch.where(total == 0, 1, total)
        gram = images.matrix(taps.outer(c_k) @ pairs)
        c_x = solve_planes(gram, torch.einsum("cij,ci->cj", system.moment, c_k), damping, shared)  # Eq. 7
        gram = taps.matrix(images.outer(c_x) @ pairs.mT)
        c_k = solve_damped(gram, torch.einsum("cij,cj->ci", system.moment, c_x), ridge)  # Eq. 5
    return c_x


class _Triangle:
    """The upper triangle of a symmetric matrix of this side, as a row (C, 1, n)."""

    def __init__(self, side: int, device: torch.device) -> None:
        self.rows, self.columns = torch.triu_indices(side, side, device=device)
        self._places = torch.empty(side, side, dtype=torch.long, device=device)
        self._places[self.rows, self.columns] = self._places[self.columns, self.rows] = torch.arange(
            len(self.rows), device=device
        )

    def outer(self, c: Tensor) -> Tensor:
        """c c', with each element off the diagonal counted twice."""
        return (c[:, self.rows] * c[:, self.columns] * torch.where(self.rows == self.columns, 1, 2))[:, None]

    def matrix(self, row: Tensor) -> Tensor:
        return row[:, 0, self._places]


def align_colour(reduced: System, c_x: Tensor) -> Tensor:
    """Scale each plane so that the output, reduced by the system's one fixed kernel, best matches the input.

    (a c_k, c_x / a) fits Eq. 8 equally well for any a, negative ones too, so this gain is what sets brightness.
    """
    return c_x * solve_kernel(reduced, c_x, damping=0)
