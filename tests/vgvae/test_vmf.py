import numpy as np
import pytest
import torch
from scipy import special, stats

from bench.vgvae import vmf

KAPPAS = [1e-3, 0.1, 1, 10, 200, 1e3, 1e5]


def pole(m):
    return np.eye(m)[0]


def log_area(m):
    return np.log(2) + m / 2 * np.log(np.pi) - special.gammaln(m / 2)


def mean_cosine(kappa, m):
    return special.ive(m / 2, kappa) / special.ive(m / 2 - 1, kappa)


def kl_and_slope(kappa, m):
    tensor = torch.tensor([kappa], dtype=torch.float64, requires_grad=True)
    kl = vmf.kl_to_uniform(tensor, m)
    kl.sum().backward()
    return kl.item(), tensor.grad.item()


@pytest.mark.parametrize("m", [3, 50])
@pytest.mark.parametrize("kappa", KAPPAS)
def test_the_kl_and_its_gradient_agree_with_scipy(kappa, m):
    def by_scipy(k):
        return log_area(m) - stats.vonmises_fisher(pole(m), k).entropy()

    kl, slope = kl_and_slope(kappa, m)
    assert kl == pytest.approx(by_scipy(kappa), rel=1e-4)
    step = kappa / 100
    assert slope == pytest.approx(
        (by_scipy(kappa + step) - by_scipy(kappa - step)) / (2 * step), rel=2e-3
    )


@pytest.mark.parametrize("kappa", KAPPAS)
def test_the_kl_and_its_gradient_agree_with_monte_carlo(kappa):
    distribution = stats.vonmises_fisher(pole(50), kappa, seed=0)
    draws = distribution.rvs(20_000)
    log_ratios = distribution.logpdf(draws) + log_area(50)
    kl, slope = kl_and_slope(kappa, 50)
    assert kl == pytest.approx(log_ratios.mean(), abs=4 * stats.sem(log_ratios))
    assert slope == pytest.approx(kappa * draws[:, 0].var(), rel=0.04)  # the score function's


def test_where_the_bessel_function_underflows_the_kl_is_its_series():
    assert kl_and_slope(0.5, 400) == pytest.approx((0.5**2 / 800, 0.5 / 400), rel=1e-4)


@pytest.mark.parametrize("kappa", KAPPAS)
def test_the_samplers_moments(kappa):
    m, count = 50, 20_000
    mean = torch.nn.functional.normalize(torch.arange(m).double(), dim=0)
    kappas = torch.full((count,), kappa, dtype=torch.float64)
    draws = vmf.sample(mean.expand(count, m), kappas, np.random.RandomState(0)).numpy()
    cosines, expected = draws @ mean.numpy(), mean_cosine(kappa, m)
    assert np.linalg.norm(draws, axis=1) == pytest.approx(1)
    assert cosines.mean() == pytest.approx(expected, abs=4 * stats.sem(cosines))
    assert cosines.var() == pytest.approx(1 - expected**2 - (m - 1) * expected / kappa, rel=0.05)
    assert (np.abs(draws.mean(0) - expected * mean.numpy()) < 5 * stats.sem(draws)).all()


def test_the_gradient_through_a_sample_is_near_the_true_one():
    kappa = torch.tensor(100.0, requires_grad=True)
    draws = vmf.sample(
        torch.eye(50)[:1].expand(9999, 50), kappa.expand(9999), np.random.RandomState(0)
    )
    draws[:, 0].mean().backward()
    assert kappa.grad.item() == pytest.approx(
        mean_cosine(100.5, 50) - mean_cosine(99.5, 50), rel=0.05
    )
