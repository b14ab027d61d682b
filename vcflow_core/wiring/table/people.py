"""The experiment on the number of training people."""

from vcflow_core.wiring.job import Task, result
from vcflow_core.wiring.plan import Plan
from vcflow_core.wiring.table import methods, results


@result(out="results/people.tsv", figure="results/people.png")
def plot_people(plan: Plan) -> Task:
    """Plot the first fold's scores against the number of training people: 1, 2, 4 and so on."""
    settings, tested = plan.settings, plan.held_out(plan.tested[0])
    everyone = len(plan.learners(tested[0]).trainers)
    counts = [2**n for n in range((everyone - 1).bit_length())] + [everyone]
    scores = []
    for count in counts:
        training = settings.training.model_copy(update={"people": count})
        fewer = Plan(plan.study, settings.model_copy(update={"training": training}), "", {})
        scores += [methods.score_retrieval(fewer, subject) for subject in tested]
    folds = [(count, subject) for count in counts for subject in tested]
    about = {"folds": folds, "method": settings.method, "simulated": plan.simulated(tested[0])}
    checked = [results.export_retrieval(plan, subject) for subject in tested]
    return Task({}, about, {"scores": scores}, needs=checked)
