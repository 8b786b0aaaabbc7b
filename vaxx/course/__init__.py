"""What the notebooks need besides the library: reports, figures, line-ups and the parts of systems.

This is their one import besides `vaxx`.
"""

from vaxx.analysis.design import build_design, describe_design
from vaxx.analysis.sampling import list_name
from vaxx.analysis.trends import summarize_trends
from vaxx.course.charts import plot_shares
from vaxx.course.examples import example_tweets
from vaxx.course.exercises import check
from vaxx.course.figures import (
    STANCE_COLOURS,
    by_class,
    panels,
    plot_authors,
    plot_confusion,
    plot_estimates,
)
from vaxx.course.profiles import get_profile
from vaxx.course.report import Report
from vaxx.course.results import comparison_table, results_table
from vaxx.course.rows import MULTILINGUAL, download, line_up, subwords, transfer_model
from vaxx.course.selection import best_text, choose_text_models, ranked, run_rows
from vaxx.course.text_table import text_table
from vaxx.data.copies import copy_codes
from vaxx.data.ids import author_codes, author_keys
from vaxx.data.loading import languages
from vaxx.data.sheets import is_random_draw, mark_as_random
from vaxx.data.words import word_lists
from vaxx.evaluation.evaluate import majority_baseline
from vaxx.evaluation.performance import estimate_performance
from vaxx.evaluation.predictions import Predictions
from vaxx.evaluation.published import published, winning_run
from vaxx.io.predictions import build_prediction_table
from vaxx.labels import most_likely
from vaxx.model_selection.folds import Fold
from vaxx.progress import progress
from vaxx.systems.contextual_mlp import TextPlusEdge
from vaxx.systems.cross_lingual import ZeroShotStack
from vaxx.systems.second_stage import compute_leave_one_out_mean
from vaxx.systems.votes import majority_vote, weighted_vote
from vaxx.text.fitting import class_probabilities, fit_and_predict, out_of_fold
from vaxx.text.preprocessing import preprocess
from vaxx.traits.emotion import emotion_features, has_lemmatiser, lexicon_for
