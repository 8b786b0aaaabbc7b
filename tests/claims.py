"""What each reading of a committed run claims: its words, from the committed tables, and a condition.

After a report is regenerated, test_course.py prints any sentence that a notebook must now say.
"""

from tables import BOTH, CODES, best, cell, findings, found, glossed, score, table


def chapter_01():
    yield (
        f"Its {cell('01_sizes', 'tweets', 'Basque', 'train'):,.0f} training tweets come from just {cell('01_sizes', 'authors', 'Basque', 'train'):.0f} people, and its test tweets from {cell('01_sizes', 'authors', 'Basque', 'test'):.0f}",
        True,
    )
    yield (
        f"The Spanish training set has {cell('01_sizes', 'authors', 'Spanish', 'train'):,.0f} authors",
        True,
    )
    yield (
        "AGAINST is the rarest label in both languages",
        all(
            cell("01_classes", "AGAINST", name)
            < min(cell("01_classes", other, name) for other in ("FAVOR", "NONE"))
            for name in BOTH
        ),
    )
    yield (
        "The commonest is NONE in Basque and FAVOR in Spanish",
        cell("01_classes", "NONE", "Basque") > cell("01_classes", "FAVOR", "Basque")
        and cell("01_classes", "FAVOR", "Spanish") > cell("01_classes", "NONE", "Spanish"),
    )
    yield (
        f"{glossed('Basque', 'AGAINST', 'truth; read; that there is; denialist; you are; in what')}",
        True,
    )
    yield (
        f"""{glossed("Spanish", "AGAINST", 'the elderly; "plandemic"; poison; rights; muzzle, for a face mask; genocide')}""",
        True,
    )
    yield (
        f"{glossed('Basque', 'FAVOR', 'to protect; if it were; being; thanks; getting, as of a jab; as much as possible')}",
        True,
    )
    yield (
        f"{glossed('Spanish', 'FAVOR', 'given, as of a jab; end; to get, as of a jab; beginning; hope; tomorrow')}",
        True,
    )
    yield (
        f"{glossed('Basque', 'NONE', 'will start; the commission; European; Basque; of the coronavirus; dose')}",
        True,
    )
    yield f"{glossed('Spanish', 'NONE', 'Africa; Ebola; Ebola; data; results; updated')}", True
    yield (
        f"In Basque, {cell('01_duplicates', '% with', 'Basque'):.0f}% of the tweets carry their author's usual label",
        cell("01_duplicates", "% with", "Basque") == 100,
    )
    yield f"In Spanish the figure is {cell('01_duplicates', '% with', 'Spanish'):.0f}%", True
    yield (
        f"following covers {cell('01_relations', 'all', 'Basque', 'friend'):.0f}% of its tweets",
        True,
    )
    yield f"retweets cover only {cell('01_relations', 'all', 'Spanish'):.0f}%", True
    yield (
        f"Retweets cover {cell('01_relations', 'AGAINST', 'Spanish'):.0f}% of the AGAINST tweets but {cell('01_relations', 'FAVOR', 'Spanish'):.0f}% of the FAVOR ones",
        cell("01_relations", "AGAINST", "Spanish") > 2 * cell("01_relations", "FAVOR", "Spanish"),
    )
    yield (
        "Spanish tweets from February and March 2021 are nearly all AGAINST",
        all(
            cell("01_lopsided", "AGAINST", "Spanish", month)
            > 4 * cell("01_lopsided", "FAVOR", "Spanish", month)
            for month in ("2021-02", "2021-03")
        ),
    )


def chapter_02():
    yield (
        "`topic-ensemble` wins in both languages",
        all(best("02", name) == "topic-ensemble" for name in BOTH),
    )
    yield (
        f"It scores {score('02', 'Basque', 'topic-ensemble'):.1f} in Basque and {score('02', 'Spanish', 'topic-ensemble'):.1f} in Spanish, where the n-grams get {score('02', 'Basque', 'ngrams'):.1f} and {score('02', 'Spanish', 'ngrams'):.1f}",
        True,
    )
    yield (
        "ours is above WordUp, which won the competition, and below BERnaT, an encoder built for Basque",
        all(
            score("02", name, "best-text", "test")
            > cell(f"02_results_{CODES[name]}", "test", "WordUp")
            for name in BOTH
        )
        and score("02", "Basque", "best-text", "test")
        < cell("02_results_eu", "test", "BERnaT-diverse base"),
    )
    yield (
        "In Spanish no single encoder beats it in cross-validation",
        all(
            score("02", "Spanish", f"frozen-{name}") < score("02", "Spanish", "ngrams")
            for name in ("mbert", "xlmr", "labse", "nli")
        ),
    )
    gains = [
        score("02", name, f"lstm-{kind}", "test") - score("02", name, f"frozen-{kind}", "test")
        for name in BOTH
        for kind in ("static", "mbert", "xlmr")
    ]
    yield (
        f"On the test sets, the LSTM is below the linear model on the same vectors in {sum(gain < 0 for gain in gains)} of {len(gains)} pairs, and never more than {max(gains):.1f} points above it",
        sum(gains) < 0,
    )
    yield f"{score('02', 'Basque', 'majority'):.1f} in Basque", True
    yield (
        "`best-text` beats the n-grams in both languages",
        all(found("02_comparisons", name, "best-text beats ngrams") for name in BOTH),
    )
    yield (
        "LaBSE alone cannot be told apart from them",
        all(
            found("02_comparisons", name, "frozen-labse cannot be told apart from ngrams")
            for name in BOTH
        ),
    )
    yield (
        f"the Basque one spans {cell('02_comparisons', 'high', 'Basque, dev') - cell('02_comparisons', 'low', 'Basque, dev'):.0f} points",
        True,
    )
    yield (
        "The n-grams take under a second, and the best row over a hundred times as long",
        all(
            cell(f"02_results_{code}", "CPU s", "ngrams")
            < min(1, cell(f"02_results_{code}", "CPU s", "topic-ensemble") / 100)
            for code in CODES.values()
        ),
    )
    yield (
        "on average, the LSTMs lie to the left of the linear models",
        all(
            table(f"02_results_{code}")
            .dropna(subset="dev")
            .assign(x=lambda t: t["dev"].str.split().str[0].astype(float))
            .groupby("training")["x"]
            .mean()
            .pipe(lambda m: m["LSTM"] < m["linear"])
            for code in CODES.values()
        ),
    )
    yield (
        "Every curve is still climbing at the end",
        (table("02_learning_curve")["100%"] > table("02_learning_curve")["50%"]).all(),
    )
    yield (
        f"With a tenth of the Basque tweets, `topic-ensemble` scores {cell('02_learning_curve', '10%', 'Basque', 'topic-ensemble'):.1f} and the n-grams {cell('02_learning_curve', '10%', 'Basque', 'ngrams'):.1f}",
        True,
    )
    yield (
        f"In the same amount of text, {cell('02_subwords', '% distinct', 'Basque'):.0f}% of its words are distinct, against {cell('02_subwords', '% distinct', 'Spanish'):.0f}% in Spanish",
        cell("02_subwords", "% distinct", "Basque") > cell("02_subwords", "% distinct", "Spanish"),
    )
    yield (
        f"mBERT cuts a Basque word into {cell('02_subwords', 'subwords per word, mbert', 'Basque'):.1f} pieces on average, and a Spanish one into {cell('02_subwords', 'subwords per word, mbert', 'Spanish'):.1f}",
        True,
    )
    yield (
        "No step makes a difference that we can tell from luck",
        findings("02_preprocessing").str.contains("cannot").all(),
    )
    yield (
        "The largest change is a loss, from hiding whom a Basque tweet mentions",
        table("02_preprocessing")
        .sort_values("difference", key=abs)["finding"]
        .iloc[-1]
        .startswith("mentions"),
    )
    yield (
        f"The random split adds {cell('02_random_split', 'difference', 'Basque'):.1f} points in Basque and {cell('02_random_split', 'difference', 'Spanish'):.1f} in Spanish",
        cell("02_random_split", "difference", "Basque")
        > cell("02_random_split", "difference", "Spanish")
        > 0,
    )


def chapter_03():
    yield (
        "Every relation shows homophily",
        (table("03_homophily")["% agreeing"] > table("03_homophily")["shuffled, high"]).all(),
    )
    yield (
        f"When one Basque author follows another, they agree {cell('03_homophily', '% agreeing', 'Basque', 'friend'):.0f}% of the time, where luck gives up to {cell('03_homophily', 'shuffled, high', 'Basque', 'friend'):.0f}%",
        True,
    )
    yield (
        f"When one Spanish author retweets another, they agree {cell('03_homophily', '% agreeing', 'Spanish'):.0f}% of the time",
        True,
    )
    yield (
        "The strongest relations are also the smallest, with under a hundred ties between training authors",
        table("03_homophily").query("relation == 'retweet'")["ties"].max() < 100,
    )
    yield f"only {cell('03_homophily', 'ties', 'Spanish'):.0f} ties join two authors directly", True
    yield f"closeness alone scores {score('03', 'Basque', 'closeness: friend'):.1f}", True
    yield (
        f"Without reading a tweet, closeness scores {score('03', 'Basque', 'closeness: friend'):.1f} in Basque and {score('03', 'Spanish', 'closeness: retweet'):.1f} in Spanish, where chapter 2's n-grams got {score('02', 'Basque', 'ngrams'):.1f} and {score('02', 'Spanish', 'ngrams'):.1f}",
        True,
    )
    yield (
        f"Directed paths take Spanish down to {score('03', 'Spanish', 'closeness: retweet, directed'):.1f}",
        True,
    )
    yield (
        "the `authors only` rows score lower for Basque `friend` and Spanish `retweet`",
        score("03", "Spanish", "closeness: retweet, authors only")
        < score("03", "Spanish", "closeness: retweet")
        and score("03", "Basque", "closeness: friend, authors only")
        < score("03", "Basque", "closeness: friend"),
    )
    yield (
        "there it changes nothing",
        score("03", "Basque", "closeness: retweet")
        == score("03", "Basque", "closeness: retweet, authors only"),
    )
    yield (
        "One Basque relation, `retweet_timeline`, does better directed",
        score("03", "Basque", "closeness: retweet_timeline, directed")
        > score("03", "Basque", "closeness: retweet_timeline"),
    )


def chapter_04():
    yield (
        f"The network lifts the text model from {score('04', 'Basque', 'best-text'):.1f} to {score('04', 'Basque', 'sqyqp-mlp'):.1f} in Basque, and from {score('04', 'Spanish', 'best-text'):.1f} to {score('04', 'Spanish', 'sqyqp-mlp'):.1f} in Spanish",
        True,
    )
    yield (
        "Our test scores are well above the paper's",
        all(
            score("04", name, "sqyqp-mlp", "test")
            > 10 + cell(f"04_results_{CODES[name]}", "test", "SQYQP, context")
            for name in BOTH
        ),
    )
    yield (
        "In Basque the control scores *below* the text alone",
        score("04", "Basque", "text+has-edge") < score("04", "Basque", "best-text"),
    )
    yield (
        f"`sqyqp-mlp` scores {score('04', 'Basque', 'sqyqp-mlp', 'test') - score('04', 'Basque', 'sqyqp-mlp'):.0f} points more on the Basque test set than in cross-validation",
        True,
    )
    yield (
        "In both languages the system beats the control",
        all(found("04_comparisons", name, "sqyqp-mlp beats text+has-edge") for name in BOTH),
    )
    yield (
        "It beats the best text model in Spanish",
        found("04_comparisons", "Spanish", "sqyqp-mlp beats best-text"),
    )
    yield (
        "In Basque the gain is larger, and yet could be luck",
        found("04_comparisons", "Basque", "sqyqp-mlp cannot be told apart from best-text")
        and cell("04_comparisons", "difference", "Basque", "best-text")
        > cell("04_comparisons", "difference", "Spanish", "best-text"),
    )
    yield (
        f"Tweets put on the wrong side fall from {cell('04_errors', 'the wrong', 'Basque', 'best-text'):.0f} to {cell('04_errors', 'the wrong', 'Basque', 'sqyqp-mlp'):.0f} in Basque, and from {cell('04_errors', 'the wrong', 'Spanish', 'best-text'):.0f} to {cell('04_errors', 'the wrong', 'Spanish', 'sqyqp-mlp'):.0f} in Spanish",
        True,
    )
    yield (
        "The number of errors that involve NONE hardly moves",
        all(
            cell("04_errors", "errors", name, "sqyqp-mlp")
            > 0.9 * cell("04_errors", "errors", name, "best-text")
            for name in BOTH
        ),
    )
    yield (
        f"In Basque the score on the training rows rises to {cell('04_mistakes', 'on its', 'Basque', 'in-sample'):.1f}, while the real score falls by {-cell('04_mistakes', 'change', 'Basque', 'in-sample'):.1f} points",
        True,
    )
    yield (
        f"It hardly changes the real score, but in Spanish it makes the training rows promise {cell('04_mistakes', 'on its', 'Spanish', 'own label'):.1f} where new authors get {cell('04_mistakes', 'on held', 'Spanish', 'own label'):.1f}",
        abs(cell("04_mistakes", "change", "Spanish", "own label")) < 2,
    )


def chapter_05():
    yield (
        f"The mean valence is {cell('05_emotion', 'valence', 'AGAINST'):.1f} for AGAINST and {cell('05_emotion', 'valence', 'FAVOR'):.1f} for FAVOR",
        table("05_emotion")["valence"].std() < 0.2,
    )
    yield (
        f"Model 1 scores {score('05', 'Spanish', 'deepreading-1'):.1f}, closeness brings {score('05', 'Spanish', 'deepreading-2'):.1f}, and the text {score('05', 'Spanish', 'deepreading-3'):.1f}",
        True,
    )
    yield (
        "The single tree is well behind, as in the paper, but here the forest is as good as boosting",
        score("05", "Spanish", "model 3, decision-tree")
        < score("05", "Spanish", "deepreading-3") - 5
        and score("05", "Spanish", "model 3, random-forest")
        > score("05", "Spanish", "deepreading-3") - 1,
    )
    yield (
        f"Model 1 falls from {score('05', 'Basque', 'deepreading-1'):.1f} in cross-validation to {score('05', 'Basque', 'deepreading-1', 'test'):.1f} on the test set",
        True,
    )
    yield (
        "Every tree model is worse there than the text alone",
        all(
            score("05", "Basque", f"deepreading-{n}", "test")
            < score("05", "Basque", "topic-ensemble", "test")
            for n in range(1, 6)
        ),
    )
    yield (
        f"model 1's F1 for FAVOR is {cell('05_results_eu', 'test FAVOR', 'deepreading-1'):.1f}",
        True,
    )
    yield (
        f"On a random split, Basque model 1 scores {cell('05_memorising', 'random', 'Basque', 'model 1'):.1f}",
        True,
    )
    yield f"On strangers it gets {cell('05_memorising', 'split by', 'Basque', 'model 1'):.1f}", True
    yield (
        "Without the account features the gap all but closes",
        all(
            cell("05_memorising", "random", name, "without")
            - cell("05_memorising", "split by", name, "without")
            < 5
            for name in BOTH
        ),
    )
    yield (
        "In Spanish, the text and the network each help",
        all(cell("05_importance", "low", "Spanish", group) > 0 for group in ("text", "network")),
    )
    sure = table("05_importance").query("low > 0")
    yield (
        "In Basque, with its few authors, neither gain is sure",
        all(cell("05_importance", "low", "Basque", group) <= 0 for group in ("text", "network")),
    )
    yield (
        "Of style, emotion and account statistics, only Basque style has an interval above zero",
        sure.query("group not in ['text', 'network']").to_numpy()[:, :2].tolist()
        == [["vaxxstance, Basque", "psychological"]],
    )
    yield (
        "in neither language can the weighted vote be told apart from model 3 alone",
        all(
            found("05_comparisons", name, "deepreading-5 cannot be told apart from deepreading-3")
            for name in BOTH
        ),
    )
    yield (
        "On the Basque test set the three tree models all fail, and pull the vote far below the text models",
        all(
            score("05", "Basque", f"deepreading-{n}", "test")
            < score("05", "Basque", "ensemble", "test") - 10
            for n in (1, 2, 3, 5)
        ),
    )
    yield (
        "Nor can it be told apart from the majority vote",
        findings("05_comparisons").str.contains("cannot be told apart from deepreading-4").sum()
        == 2,
    )


def chapter_06():
    yield (
        f"The text's weight is {cell('06_weights', 'text', 'Basque'):.2f} in Basque and {cell('06_weights', 'text', 'Spanish'):.2f} in Spanish",
        cell("06_weights", "text", "Basque") < cell("06_weights", "text", "Spanish"),
    )
    yield (
        "In each language one network source gets no weight",
        (table("06_weights")[["neighbours", "embedding", "propagation"]].min(axis=1) == 0).all(),
    )
    yield (
        f"In Basque the stack is far ahead in cross-validation, at {score('06', 'Basque', 'stack'):.1f} against {score('06', 'Basque', 'sqyqp-mlp'):.1f} for the first paper's system",
        best("06", "Basque") == "stack",
    )
    yield (
        f"the lead is only {score('06', 'Basque', 'stack', 'test', 'context'):.1f} to {score('06', 'Basque', 'sqyqp-mlp', 'test'):.1f}",
        True,
    )
    yield (
        "In Spanish cross-validation, the stack, the MLP and the best trees are within a point of each other",
        all(
            abs(score("06", "Spanish", "stack") - score("06", "Spanish", rival)) < 1
            for rival in ("sqyqp-mlp", "deepreading-3", "deepreading-5")
        ),
    )
    yield (
        f"The Basque stack scores {score('06', 'Basque', 'stack', 'test', 'zero-shot'):.1f} on the test set without a word of Basque training text",
        True,
    )
    yield (
        f"without both, `stack-strict` gets {score('06', 'Basque', 'stack-strict', 'test'):.1f}",
        True,
    )
    yield (
        "The stack beats the best text model in both languages, and the MLP in Basque only",
        all(found("06_comparisons", name, "stack beats best-text") for name in BOTH)
        and [found("06_comparisons", name, "stack beats sqyqp-mlp") for name in BOTH]
        == [True, False],
    )
    yield (
        "we are ahead in five tests of six, but every gap could be luck",
        (table("06_comparisons").query("finding.str.endswith('WordUp')")["difference"] > 0).sum()
        == 5
        and findings("06_comparisons").str.contains("apart from WordUp").sum() == 6,
    )
    yield (
        "Removing any one network source costs less than a point",
        (
            table("06_ablation").query(
                "stack in ['without neighbours', 'without embedding', 'without propagation']"
            )["change"]
            > -1
        ).all(),
    )
    yield (
        f"Removing them all costs {-cell('06_ablation', 'change', 'Basque', 'the network'):.1f} in Basque and {-cell('06_ablation', 'change', 'Spanish', 'the network'):.1f} in Spanish",
        True,
    )
    yield (
        "either loss could even be luck",
        all(cell("06_ablation", "high", name, "the network") > 0 for name in BOTH),
    )
    yield (
        f"With no network at all, the author's other tweets take Basque from {score('06', 'Basque', 'best-text'):.1f} to {cell('06_ablation', 'score', 'Basque', 'the network'):.1f}",
        True,
    )
    yield (
        "All three systems are within three points of the diagonal on average",
        table("06_calibration")["distance"].max() <= 3,
    )
    yield (
        "In Spanish, the stack and the MLP are within one",
        all(
            cell("06_calibration", "distance", "Spanish", name) < 1
            for name in ("stack", "sqyqp-mlp")
        ),
    )
    yield (
        "No group is worse off with the stack",
        table("06_degree")["gain"].str.split().str[0].astype(float).min() >= 0,
    )
    yield (
        f"{cell('06_degree', 'authors', 'Spanish', '0'):.0f} of them have no edge, and their score moves by {cell('06_degree', 'gain', 'Spanish', '0'):.1f}",
        True,
    )
    yield (
        f"The busiest Spanish group scores only {cell('06_degree', 'stack', 'Spanish', '100 to 999'):.1f}",
        True,
    )
    yield (
        f"In Spanish, `text+has-edge` adds {cell('06_shortcuts_es', 'cv', 'text+has-edge') - cell('06_shortcuts_es', 'cv', 'best-text'):.1f} to the text",
        True,
    )
    yield (
        "in both languages a rewired graph scores within 2 points of no graph",
        all(
            abs(
                cell(f"06_shortcuts_{code}", "cv", "rewired")
                - cell(f"06_shortcuts_{code}", "cv", "no network")
            )
            < 2
            for code in CODES.values()
        ),
    )
    yield (
        "In Spanish the rewired graph does as well there as the real one",
        abs(cell("06_shortcuts_es", "test", "rewired") - cell("06_shortcuts_es", "test", "stack"))
        < 1,
    )
    yield (
        "in Basque the stack does best with no network",
        cell("06_shortcuts_eu", "test", "no network") > cell("06_shortcuts_eu", "test", "stack"),
    )
    yield (
        f"Without the lopsided months, the Spanish text model falls from {cell('06_shortcuts_es', 'cv', 'best-text'):.1f} to {cell('06_shortcuts_es', 'cv, without', 'best-text'):.1f}",
        True,
    )


def chapter_07():
    yield (
        f"only {cell('07_files', 'covid', 'labelled AGAINST'):.0f} of the 300 random labels are AGAINST",
        True,
    )
    yield "The corpus names no authors", cell("07_files", "covid", "authors") == 0
    yield (
        "With no authors and no network, the stack is just its text model",
        cell("07_results_pt", "cv", "stack") == cell("07_results_pt", "cv", "ngrams"),
    )
    yield (
        f"It scores {cell('07_results_pt', 'cv', 'stack'):.1f}, against {cell('07_results_pt', 'cv', 'majority'):.1f} for always answering FAVOR",
        True,
    )
    yield (
        f"FAVOR goes from {cell('07_shares_pt', 'FAVOR', '2020-04-01'):.1f}% in spring 2020 to {cell('07_shares_pt', 'FAVOR', '2022-07-01'):.1f}% in summer 2022",
        cell("07_shares_pt", "labels", "2020-04-01") < 20,
    )
    late_2020 = table("07_shares_pt").set_index("start")["AGAINST"]["2020-10-01"]
    low, high = late_2020.partition("[")[2].rstrip("]").split(", ")
    yield f"in late 2020 its interval runs from {low} to {high}", True
    yield (
        f"Our estimates are {cell('07_share_errors', 'error of ours', 'covid'):.1f} points from the truth on average, against {cell('07_share_errors', 'error of labels', 'covid'):.1f} for the labels alone and {cell('07_share_errors', 'error of counting', 'covid'):.1f} for counting",
        cell("07_share_errors", "error of ours", "covid")
        < cell("07_share_errors", "error of labels", "covid"),
    )
    yield f"{cell('07_share_errors', '%', 'covid'):.0f}% of the intervals hold the truth", True


def chapter_08():
    yield (
        f"On SemEval, the inference model scores {cell('08_curves', '0', 'semeval', 'frozen-nli'):.1f} with no labels, about what the n-grams get from thirty",
        abs(
            cell("08_curves", "0", "semeval", "frozen-nli")
            - cell("08_curves", "30", "semeval", "ngrams")
        )
        < 3,
    )
    yield (
        "With thirty labels, the ensemble is about as good as the n-grams with a hundred, or better, in all three corpora",
        all(
            cell("08_curves", "30", name, "topic-ensemble")
            > cell("08_curves", "100", name, "ngrams") - 1
            for name in (*BOTH, "semeval")
        ),
    )
    yield (
        "From a hundred labels to all of them, the ensemble gains at least six points in each corpus",
        all(
            cell("08_curves", "all", name, "topic-ensemble")
            - cell("08_curves", "100", name, "topic-ensemble")
            >= 6
            for name in (*BOTH, "semeval")
        ),
    )
    yield (
        "ten labels can be worse than none, as in Basque",
        cell("08_curves", "10", "Basque", "frozen-nli")
        < cell("08_curves", "0", "Basque", "frozen-nli"),
    )
    yield (
        f"On SemEval's test set the ensemble scores {cell('08_results_en', 'test', 'topic-ensemble'):.1f}. That is above a fine-tuned RoBERTa, and below BERTweet and TimeLMs, which were pretrained on tweets",
        cell("08_results_en", "test", "RoBERTa")
        < cell("08_results_en", "test", "topic-ensemble")
        < cell("08_results_en", "test", "BERTweet"),
    )
    yield (
        f"The ensemble's test score is {cell('08_results_en', 'cv', 'topic-ensemble') - cell('08_results_en', 'test', 'topic-ensemble'):.1f} points below its own cross-validated score",
        True,
    )
    yield (
        f"Scoring all topics' tweets together gives {cell('08_results_en', 'cv', 'topic-ensemble'):.1f}, while the mean of the five topics' scores is {cell('08_curves', 'all', 'semeval', 'topic-ensemble'):.1f}",
        cell("08_results_en", "cv", "topic-ensemble")
        > cell("08_curves", "all", "semeval", "topic-ensemble"),
    )
    yield (
        f"Trained on the other four topics, the n-grams score {cell('08_unseen', 'ngrams', 'mean'):.1f}, and the inference model {cell('08_unseen', 'frozen-nli, other', 'mean'):.1f}",
        True,
    )
    yield (
        "That is about what it gets with no labels at all",
        abs(
            cell("08_unseen", "frozen-nli, other", "mean")
            - cell("08_unseen", "frozen-nli, no", "mean")
        )
        < 3,
    )
    yield (
        f"A hundred labels of the topic's own bring it to {cell('08_unseen', 'frozen-nli, 100', 'mean'):.1f}",
        True,
    )
    yield (
        "The small prompted model loses to the inference model in every corpus",
        all(
            cell("08_prompting", way, name, "prompting")
            < cell("08_prompting", way, name, "inference")
            for name in (*BOTH, "semeval")
            for way in ("as it", "centred")
        ),
    )
    yield (
        f"As it comes, it scores {cell('08_prompting', 'as it', 'Basque', 'prompting'):.1f} in Basque",
        True,
    )
    yield (
        "Even the best figure here is far below what labels achieve",
        max(cell("08_prompting", "centred", name, "inference") for name in (*BOTH, "semeval")) < 62,
    )
