from checks.names import name_faults


def test_a_type_that_other_files_can_link_to_is_defined_once():
    def inside(namespace, line):
        return f"namespace {namespace}{{\n{line}\n}}  // namespace\n"

    texts = {
        "a.h": inside("one ", "class Twin final : public Base {"),
        "b.cc": inside("", "") + inside("one ", "struct alignas(64) Twin {"),
        "declared.h": inside("one ", "class Twin;"),
        "nested.h": inside("one ", "  struct Twin {"),
        "other.h": inside("two ", "class Twin {"),
        "private.cc": inside("one ", inside("", "class Twin {")),
    }
    assert [path for path, _ in name_faults(texts)] == ["a.h", "b.cc"]
