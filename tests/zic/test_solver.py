import numpy as np
import pytest
import torch
from scipy.optimize import least_squares

from zic import solver
from zic.generators import DemosaicedBicubic, ImageGenerator, KernelGenerator
from zic.inference import gather
from zic.losses import fit_input, fit_target
from zic.solver import System
from zoomkit.imaging import bayer, isp
from zoomkit.imaging.resize import resize


def planted(seed, noise=0.0):
    rng = np.random.default_rng(seed)
    kernels, images = rng.integers(1, 6), rng.integers(1, 10)
    z = rng.normal(size=(400, 2, kernels, images)) * 10 ** rng.uniform(-2, 0, images)
    c_k, c_x = rng.normal(size=(2, kernels)), rng.normal(size=(2, images))
    y = np.einsum("pcij,ci,cj->pc", z, c_k, c_x)
    y += noise * y.std() * rng.normal(size=y.shape)
    return z, y, c_k, c_x, System.of(torch.tensor(z), torch.tensor(y))


def outer(c_k, c_x):
    """The coefficients are defined only up to (a c_k, c_x / a)."""
    return np.einsum("ci,cj->cij", c_k, c_x)


@pytest.mark.parametrize("seed", range(15))
def test_planted_coefficients_are_recovered(seed):
    _, _, c_k, c_x, system = planted(seed)
    near = torch.tensor(c_k + 0.1)
    for found in (
        solver.rank_one_start(system, 1e-12),
        solver.solve_jointly(system, 20, 1e-6),
        solver.solve_alternately(system, near, 200, 1e-12),
    ):
        assert outer(*found) == pytest.approx(outer(c_k, c_x), abs=1e-4)


@pytest.mark.parametrize("seed", range(15))
def test_the_joint_solve_agrees_with_dense_least_squares(seed):
    z, y, c_k, c_x, system = planted(seed, noise=0.05)
    found = outer(*solver.solve_jointly(system, 50, 1e-6))
    count = c_k.shape[1]
    for plane in range(2):
        best = least_squares(
            lambda c, plane=plane: z[:, plane] @ c[count:] @ c[:count] - y[:, plane],
            np.concatenate([c_k[plane], c_x[plane]]),
            x_scale="jac",
            **dict.fromkeys(("xtol", "ftol", "gtol"), 1e-14),
        ).x
        assert found[plane] == pytest.approx(np.outer(best[:count], best[count:]), abs=1e-4)


@pytest.mark.parametrize("seed", range(5))
def test_eq_5_and_7_agree_with_lstsq(seed):
    z, y, c_k, c_x, system = planted(seed, noise=0.3)
    kernel = np.linalg.lstsq(z[:, 0] @ c_x[0], y[:, 0])[0]
    assert solver.solve_kernel(system, torch.tensor(c_x), 0)[0].numpy() == pytest.approx(kernel, abs=1e-6)
    shared = np.linalg.lstsq(np.einsum("pcij,ci->pcj", z, c_k).reshape(800, -1), y.ravel())[0]
    assert solver.solve_image(system, torch.tensor(c_k), 0, True)[1].numpy() == pytest.approx(shared, abs=1e-6)


def test_colour_alignment_undoes_a_negative_gain():
    z, c_x = torch.rand(50, 2, 1, 3, generator=torch.manual_seed(0)), torch.tensor([[1.0, 2, 3], [3, 1, 2]]).double()
    system = System.of(z, (z[:, :, 0] * c_x).sum(dim=2))
    assert torch.allclose(solver.align_colour(system, c_x * torch.tensor([[-7.0], [0.1]])), c_x)


def generators(domain, scale, skip=True):
    torch.manual_seed(0)
    images = ImageGenerator(domain, scale, 3, 8, 1, skip)
    torch.nn.init.normal_(images.head.weight, std=0.3)
    kernels = KernelGenerator(domain, scale, 2, 4, 1, True)
    torch.nn.init.normal_(kernels.head.weight, std=1)
    return images, kernels


@pytest.mark.parametrize(("domain", "scale"), [("raw", 2), ("raw", 3), ("rgb", 4), ("raw", 8)])
@torch.no_grad()
def test_the_tiled_system_is_eq_8_written_out(domain, scale):
    images, kernels = generators(domain, scale)
    y = torch.rand(1, images.planes, 19, 23)
    x, k = images(y)[0].double(), kernels(y)[0].double()
    z = torch.zeros(17, 21, images.planes, 2, 3, dtype=torch.float64)
    for row, column in np.ndindex(17, 21):
        window = x[:, :, row * scale : (row + 3) * scale, column * scale : (column + 3) * scale]
        z[row, column] = torch.einsum("cit,cjt->cij", k[row, column], window.flatten(2))
    system = gather(y, domain, images, kernels, halo=5, tile=6).system.select(slice(2), slice(3))
    assert torch.allclose(system.gram, torch.einsum("hwcij,hwclm->cijlm", z, z), atol=1e-3)
    assert torch.allclose(system.moment, torch.einsum("hwcij,chw->cij", z, y[0, :, 1:-1, 1:-1].double()), atol=1e-3)


@pytest.mark.parametrize("shared", [True, False])
@pytest.mark.parametrize("skip", [True, False])
@torch.no_grad()
def test_eq_10_agrees_with_lstsq_on_the_basis_images(shared, skip):
    images, _ = generators("raw", 3, skip)
    y, target, weight = torch.rand(2, 4, 8, 9), torch.rand(2, 4, 24, 27), torch.rand(2, 1, 8, 9)
    fitted = fit_target(images, y, target, weight, shared)[1]
    group = slice(None) if shared else slice(2, 3)
    basis, root = images(y)[1, group].permute(0, 2, 3, 1), weight[1, 0].sqrt().kron(torch.ones(3, 3))
    c_x = np.linalg.lstsq(
        (basis * root[..., None]).flatten(0, 2).double(), (target[1, group] * root).flatten().numpy()
    )[0]
    assert fitted[group].numpy() == pytest.approx(basis.numpy() @ c_x, abs=1e-4)


@torch.no_grad()
def test_eq_5_reproduces_an_input_made_from_the_basis_kernels():
    _, kernels = generators("raw", 2)
    degraded = kernels.degrade(torch.rand(1, 4, 9, 9), torch.rand(1, 4, 18, 18))
    y = 0.3 * degraded[:, :, 0] + 0.7 * degraded[:, :, 1]
    assert torch.allclose(fit_input(degraded, y, torch.ones(1, 1, 7, 7), True), y, atol=1e-4)


@torch.no_grad()
def test_folding_the_coefficients_into_the_head_changes_nothing():
    images, _ = generators("raw", 4)
    y, c_x = torch.rand(1, 4, 8, 9), torch.randn(4, 3)
    assert torch.allclose(images.compose(y, c_x), torch.einsum("bcjhw,cj->bchw", images(y), c_x), atol=1e-5)


@pytest.mark.parametrize(("domain", "planes", "scale"), [("raw", 4, 2), ("raw", 4, 3), ("rgb", 3, 4)])
def test_degrading_without_forming_kernels_is_equation_4(domain, planes, scale):
    torch.manual_seed(0)
    kernels = KernelGenerator(domain, scale, 3, 4, 1, False)
    y, x = torch.rand(2, planes, 7, 9), torch.rand(2, planes, 7 * scale, 9 * scale)
    formed, degraded = kernels(y), kernels.degrade(y, x)
    for row, column in ((0, 0), (4, 2), (1, 6)):
        window = x[..., row * scale : (row + 3) * scale, column * scale : (column + 3) * scale].flatten(2)
        expected = torch.einsum("bcit,bct->bci", formed[:, row, column], window)
        torch.testing.assert_close(degraded[..., row, column], expected, rtol=0, atol=1e-5)


@pytest.mark.parametrize("scale", [2, 3, 4])
def test_the_demosaiced_skip_is_the_isps_demosaic_and_then_bicubic(scale):
    y = np.random.default_rng(0).random((4, 12, 14), np.float32)
    expected = bayer.pack(bayer.sample(resize(isp.demosaic(y), 24 * scale, 28 * scale)))
    inside = ..., slice(3 * scale, -3 * scale), slice(3 * scale, -3 * scale)
    assert DemosaicedBicubic(scale)(torch.from_numpy(y)[None])[0].numpy()[inside] == pytest.approx(
        expected[inside], abs=1e-5
    )
