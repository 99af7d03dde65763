import pytest

from checks.batches import MOST_FILES, batches_of


@pytest.mark.parametrize(
    "definition",
    [
        "constexpr int Twin = 1;",
        "constexpr Command Twin[] = {",
        "[[noreturn]] void Twin(int) {",
        "const char* Twin() {",
        "class Twin final : public Base {",
        "enum class Twin : uint8_t {",
        "using Twin = int;",
    ],
)
def test_a_file_is_not_read_with_one_that_has_a_word_it_defines(definition):
    texts = {"a.cc": definition, "b.cc": "  int Twin = 0;", "c.cc": "void Other::Run() {"}
    assert batches_of(texts) == [["a.cc", "c.cc"], ["b.cc"]]


def test_every_file_is_in_one_batch_of_a_limited_size():
    texts = {f"{number:02}.cc": "" for number in range(MOST_FILES + 1)}
    assert batches_of(texts) == [list(texts)[:-1], list(texts)[-1:]]
