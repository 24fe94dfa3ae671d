"""`misspec paper`, against values computed independently, and the paper's formulas against the scenarios."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

from misspec import results, sim
from misspec.estimators import PAPER_RULES, MisspecError, risk, rule
from misspec.scenarios import Setting

EXPECTED = pd.read_csv(Path(__file__).with_name("paper_numbers.csv"), index_col="id")
X = np.arange(1, 11) / 11
T = X - 0.5
ONE, ZERO = np.ones(10), np.zeros(10)


def test_the_command_recomputes_every_number_and_draws_both_figures(cli, tmp_path):
    done = cli("paper", "--out", tmp_path, "--format", "csv")
    table = pd.read_csv(io.StringIO(done.out), index_col="id")
    assert done.code == 0
    assert sorted(table.index) == sorted(EXPECTED.index)
    table = table.loc[EXPECTED.index]
    assert table["computed"].to_dict() == pytest.approx(EXPECTED["value"].to_dict(), rel=0, abs=1e-6)
    assert table["agrees"].to_dict() == EXPECTED["agrees"].to_dict()
    assert table["note"].isna().equals(table["agrees"])
    assert table.loc["c_radius", "printed"] == 8.94
    for name in ("risk_curves.png", "hodges.png"):
        assert (tmp_path / name).read_bytes().startswith(b"\x89PNG")
        assert name in done.err


def test_figures_that_cannot_be_written_get_one_line(cli, tmp_path):
    with pytest.raises(MisspecError, match="did you mean 'png'"):
        sim.paper(tmp_path, "pgn")
    assert not list(tmp_path.iterdir())
    (tmp_path / "taken").write_text("mine")
    done = cli("paper", "--out", tmp_path / "taken")
    assert done.code != 0
    assert "cannot write" in done.err
    assert len(done.err.splitlines()) == 1
    assert (tmp_path / "taken").read_text() == "mine"


def test_the_figures_show_the_right_curves():
    curves = {line.get_label(): line.get_ydata() for line in results.plot_risk().axes[0].lines}
    assert list(curves) == list(PAPER_RULES)
    starts = [curve[0] for curve in curves.values()]
    assert starts == pytest.approx([0, 1, 0.80, 0.47, 0.37, 0.42, 0.63], abs=0.005)
    peaks = [max(line.get_ydata()) for line in results.plot_hodges().axes[0].lines]
    assert peaks == pytest.approx([1.749742898, 4.039548392, 12.85736365, 1], rel=1e-4)


def test_the_risk_command(cli, tmp_path):
    figure = tmp_path / "risk.svg"
    done = cli("risk", "--rule", "wide", "--a", "0,1", "--boundary", "--plot", figure, "--format", "csv")
    table = pd.read_csv(io.StringIO(done.out))
    assert list(table) == ["rule", "a", "risk"]
    assert table["risk"].tolist() == pytest.approx([0.5, 1 - stats.norm.pdf(1)])
    assert "<svg" in figure.read_text(encoding="utf-8")


def test_the_formulas_of_section_5_at_one_point():
    assert rule("qhat").weight(1.5) == pytest.approx(0.5708179332)
    assert rule("eps_bayes(eps=0.1, sigma=3)").estimate(1.5) == pytest.approx(0.1190479170)
    specs = ("pretest(m=0.8)", "linear(c=0.8)", "restricted(m=0.8)", "efron_morris(m=0.8)")
    expected = [1.116897340, 0.7076, 0.6259879400, 0.9371882677]
    assert [risk(spec, 1.3) for spec in specs] == pytest.approx(expected)


def test_the_weibull_information_away_from_the_narrow_model():
    rate, shape, k = 2, 1.5, 1 - np.euler_gamma
    source = Setting("weibull", 10).source.at([rate, shape])
    expected = [[shape**2 / rate**2, k / rate], [k / rate, (np.pi**2 / 6 + k**2) / shape**2]]
    np.testing.assert_allclose(source.population().moments(source.parameters).information, expected, 1e-9)


def gram(*columns, weights=1):
    return (np.array(columns) * weights) @ np.transpose(columns) / len(X)


def normal_information(last_row):
    """In α, β and σ at σ = 2, with the departure's row added."""
    information = np.zeros((4, 4))
    information[:2, :2], information[2, 2] = gram(ONE, X) / 4, 2 / 4
    information[3] = information[:, 3] = last_row
    return information


A = stats.norm.expect(lambda z: z * special.log_ndtr(z))
B = 1 + stats.norm.expect(lambda z: z**2 * special.log_ndtr(z))
P = special.expit(3 * X - 1)
NORMAL, LOGISTIC = {"sigma": 2}, {"alpha": -1, "beta": 3}


@pytest.mark.parametrize(
    ("scenario", "theta", "expected"),
    [
        ("quadratic", NORMAL, normal_information(gram(ONE, X, ZERO, T**2)[3] / 4)),
        ("heteroscedastic", NORMAL, normal_information([0, 0, X.mean() / 2, np.mean(X**2) / 2])),
        ("power_normal", NORMAL, normal_information([A / 2, A * X.mean() / 2, B / 2, 1])),
        ("logistic_quadratic", LOGISTIC, gram(ONE, X, T**2, weights=P * (1 - P))),
        ("logistic_power", LOGISTIC, gram(1 - P, (1 - P) * X, np.log(P), weights=P / (1 - P))),
    ],
)
def test_the_information_matrices_of_section_7(scenario, theta, expected):
    tolerance = Setting(scenario, len(X), theta).tolerance
    np.testing.assert_allclose(tolerance.information, expected, rtol=0, atol=1e-9)
    assert tolerance.kappa() == pytest.approx(np.linalg.inv(expected)[-1, -1] ** 0.5, rel=1e-7)


def test_the_t_model_has_the_entropy_of_the_t_law():
    source = Setting("student_t", 10).source.at([0, 1, 1 / 5])
    moments = source.population().moments(source.parameters)
    assert (moments.mass, moments.value) == pytest.approx((1, -stats.t(5).entropy()), rel=1e-9)
