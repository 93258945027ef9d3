"""The built-in learners, and the parts that they are made of."""

from jbandit.learners.bandit_convex.estimators import ellipsoid_gradient, sphere
from jbandit.learners.bandit_convex.fkm import FKM
from jbandit.learners.bandit_convex.hazan_levy import HazanLevy
from jbandit.learners.bandit_convex.sampling import OnePoint, TwoPoint
from jbandit.learners.bandit_convex.scrible import Scrible
from jbandit.learners.bandit_convex.two_point_fkm import TwoPointFKM
from jbandit.learners.bandit_convex.two_point_scrible import TwoPointScrible
from jbandit.learners.contextual.base import ActionLearner
from jbandit.learners.contextual.epsilon_greedy import EpsilonGreedy
from jbandit.learners.contextual.exp3 import Exp3
from jbandit.learners.contextual.exp3_ix import Exp3IX
from jbandit.learners.contextual.exp4 import Exp4
from jbandit.learners.contextual.explore_then_exploit import ExploreThenExploit
from jbandit.learners.contextual.ftl import FTL
from jbandit.learners.contextual.hedge import Hedge
from jbandit.learners.contextual.kl_ucb import KLUCB
from jbandit.learners.contextual.lazy_ftl import LazyFTL
from jbandit.learners.contextual.leader import LeaderFollower
from jbandit.learners.contextual.lints import LinTS
from jbandit.learners.contextual.linucb import LinUCB
from jbandit.learners.contextual.log_barrier import LogBarrierOMD
from jbandit.learners.contextual.square_cb import SquareCB
from jbandit.learners.contextual.thompson import Thompson
from jbandit.learners.contextual.tsallis_inf import TsallisINF
from jbandit.learners.contextual.ucb1 import UCB1
from jbandit.learners.contextual.uniform import Uniform
from jbandit.learners.dynamic.ader import Ader
from jbandit.learners.dynamic.aggregate import Aggregate
from jbandit.learners.dynamic.arrows import ARROWS
from jbandit.learners.dynamic.dmd import DMD
from jbandit.learners.dynamic.doubling import Doubling
from jbandit.learners.dynamic.dynamic_fixed_share import DynamicFixedShare
from jbandit.learners.dynamic.egs import EGS, RestartingEGS
from jbandit.learners.dynamic.means import MovingAverage, RestartedMean
from jbandit.learners.dynamic.parameter_free_bgd import ParameterFreeBGD, TwoPointParameterFreeBGD
from jbandit.learners.dynamic.planners import AFHC, FHC, RHC
from jbandit.learners.dynamic.restart import Restart
from jbandit.learners.dynamic.restarting_fkm import RestartingFKM
from jbandit.learners.dynamic.restarting_ogd import RestartingOGD
from jbandit.learners.gradient.barrier_ftrl import BarrierFTRL
from jbandit.learners.gradient.eg import EG
from jbandit.learners.gradient.ogd import OGD
from jbandit.learners.gradient.ons import ONS
from jbandit.learners.gradient.ons_portfolio import ONSPortfolio
from jbandit.learners.gradient.optimizer import Optax
from jbandit.learners.parts.composition import Composition
from jbandit.learners.parts.schedules import Decay
from jbandit.learners.root_t.bandit_newton import BanditNewton
from jbandit.learners.root_t.kernel_weights import KernelWeights
from jbandit.learners.root_t.modified_thompson import ModifiedThompson
from jbandit.learners.stand_still import StandStill

__all__ = [
    "AFHC",
    "ARROWS",
    "DMD",
    "EG",
    "EGS",
    "FHC",
    "FKM",
    "FTL",
    "KLUCB",
    "OGD",
    "ONS",
    "RHC",
    "UCB1",
    "ActionLearner",
    "Ader",
    "Aggregate",
    "BanditNewton",
    "BarrierFTRL",
    "Composition",
    "Decay",
    "Doubling",
    "DynamicFixedShare",
    "EpsilonGreedy",
    "Exp3",
    "Exp3IX",
    "Exp4",
    "ExploreThenExploit",
    "HazanLevy",
    "Hedge",
    "KernelWeights",
    "LazyFTL",
    "LeaderFollower",
    "LinTS",
    "LinUCB",
    "LogBarrierOMD",
    "ModifiedThompson",
    "MovingAverage",
    "ONSPortfolio",
    "OnePoint",
    "Optax",
    "ParameterFreeBGD",
    "Restart",
    "RestartedMean",
    "RestartingEGS",
    "RestartingFKM",
    "RestartingOGD",
    "Scrible",
    "SquareCB",
    "StandStill",
    "Thompson",
    "TsallisINF",
    "TwoPoint",
    "TwoPointFKM",
    "TwoPointParameterFreeBGD",
    "TwoPointScrible",
    "Uniform",
    "ellipsoid_gradient",
    "sphere",
]
