"""What a survey's caption says of its rows."""

from manifests import manifest_of, normal_scores

from benchmark.commands.survey.choosing import Candidates
from benchmark.commands.survey.describing import about_rows, told_apart


def test_each_row_is_described_as_in_a_table_of_scores():
    manifest = manifest_of(normal_scores([0, 1, 2, 3], 5, 2), labels=["Plain", "Net", "Net", "Unseen"], profile="smoke")
    plain, fitted, given, unseen = manifest.variants
    fitted = fitted.but(fits_each_image=True, size="narrow")
    given = given.but(origin="net.pth", trained_on="d")
    manifest = manifest.but(variants=(plain, fitted, given, unseen.but(is_external=True)))
    said = about_rows(Candidates.of(manifest, None, None), told_apart([plain, fitted, given]))
    assert said == (
        "Net (m1/full): trained on each input; smaller than published; the first of 2 seeds; "
        "a smoke test, which means nothing. Net (m2/full): given weights; may have been trained on these scenes."
    )
