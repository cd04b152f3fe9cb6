"""Code under a test for A3 would be left out on A5, and the kernel would do nothing."""

from collections.abc import Iterator

from workers.migrate.rewrite import Answer, Edit, Operator, Rewrite


def _find(operator: Operator) -> Iterator[Answer]:
    for source in operator.sources:
        for directive in source.directives:
            if directive.test is not None and (test := source.test_in_the_port(directive)) != directive.test:
                keyword = "elif" if directive.keyword == "elif" else "if"
                yield Edit(source, directive.rest_start - len(directive.keyword), directive.end, f"{keyword} {test}")


REWRITE = Rewrite("guards", "lets A5 into the branches that were for A3 alone", "architecture-guards", _find)
