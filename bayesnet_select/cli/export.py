"""``bayesnet-select export``."""

from argparse import Namespace

from bayesnet_select.cli.files import check_outputs
from bayesnet_select.cli.predict import chosen_label
from bayesnet_select.data.messages import warn
from bayesnet_select.estimators.saving import load


def run(args: Namespace) -> None:
    check_outputs({"--out": args.out}, [args.fit])
    estimator = load(args.fit)
    record, ensemble = estimator._record, estimator._ensemble()
    # As in predict, the columns are by default named as they were in the fit.
    exposure = args.exposure or record.exposure_name
    clusters = args.clusters or (
        record.clusters_name if ensemble.draws.effects and record.clusters_source else None
    )
    if exposure is None and ensemble.training.exposure is not None:
        warn("Each prediction is for one unit of exposure. To name its column, pass --exposure.")
    written = estimator.export(
        args.out,
        args.table,
        args.dialect,
        schema=args.schema,
        keep=[name for names in args.keep for name in names.split(",")],
        label=chosen_label(args, estimator),
        exposure=None if exposure == "none" else exposure,
        clusters=False if clusters == "none" else clusters,
        missing=args.missing,
    )
    print(f"Wrote {args.out}. {written}")
