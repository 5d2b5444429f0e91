"""Rules are lowered from their syntax trees to regular expressions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from dinsift.errors import GrammarError
from dinsift.grammar import syntax_tree
from dinsift.grammar.expressions import Expression, Number, Terminal, Variable, alternate, concatenate, repeat
from dinsift.grammar.imports import Library
from dinsift.grammar.limits import NESTING_ERROR, Limits, SizeCounter
from dinsift.grammar.numbers import spoken_forms
from dinsift.grammar.recursion import SelfEmbeddingError, solve_recursion
from dinsift.grammar.syntax_tree import Expansion, Rule
from dinsift.grammar.trampoline import Call, run_call

type _Tags = tuple[str, ...]

_SECONDARY_FORM_WEIGHT = -0.01  # a numeral matches every form of its number, and the first form wins the tie


@dataclass
class _RuleInstance:
    """A rule under the tags of its references, as a vertex in Tarjan's algorithm."""

    rule: Rule
    variable: Variable
    lowlink: int
    """The lowest index on the stack of unsolved instances that it reaches."""
    height: int = 0
    """The nesting depth of its groups and references."""
    solution: Expression | None = None


class RuleLowering:
    """Inlines rules depth first, and solves each strongly connected component as soon as it is complete."""

    def __init__(
        self, library: Library, limits: Limits, language: str, split_words: Callable[[str], Sequence[str]]
    ) -> None:
        self._library = library
        self._limits = limits
        self._language = language
        self._split_words = split_words
        self._counter = SizeCounter(limits, library.root.source.origin)
        self._instances: dict[tuple[Rule, _Tags], _RuleInstance] = {}
        self._unsolved: list[_RuleInstance] = []
        self.has_numbers = False

    def lower_rule(self, rule: Rule) -> Expression:
        instance = run_call(self._instantiate(rule, (), 0))
        assert instance.solution is not None
        return instance.solution

    def _instantiate(self, rule: Rule, tags: _Tags, depth: int) -> Call[_RuleInstance]:
        if instance := self._instances.get((rule, tags)):
            return instance
        index = len(self._unsolved)
        instance = self._instances[rule, tags] = _RuleInstance(rule, Variable(), index)
        self._unsolved.append(instance)
        instance.variable.definition = yield self._lower(rule.expansion, instance, tags, depth, 0)
        if instance.lowlink == index:
            self._solve_component(self._unsolved[index:])
            del self._unsolved[index:]
        return instance

    def _solve_component(self, component: Sequence[_RuleInstance]) -> None:
        try:
            solution = solve_recursion([instance.variable for instance in reversed(component)], self._counter)
        except SelfEmbeddingError as cause:
            rule = next(instance.rule for instance in component if instance.variable is cause.variable)
            raise GrammarError(
                f"{self._library.origins[rule]}:{rule.line}: <{rule.name}> refers to itself before its end and"
                " after its start (self-embedding), and no finite-state equivalent was found;"
                " move the reference to either end, or use + or *"
            ) from cause
        for instance in component:
            instance.solution = solution[instance.variable]

    def _lower(
        self, expansion: Expansion, owner: _RuleInstance, tags: _Tags, rule_depth: int, group_depth: int
    ) -> Call[Expression]:
        """Lower `expansion`, which is `group_depth` groups deep in `owner`, whose depth is `rule_depth`."""
        self._counter.add_node()
        owner.height = max(owner.height, group_depth)
        self._check_depth(max(rule_depth + group_depth, len(tags)), owner.rule)
        result: Expression
        match expansion:
            case syntax_tree.Text():
                result = self._lower_text(expansion, owner.rule, tags)
            case syntax_tree.NumberRange(numbers):
                result = self._lower_numbers(numbers, tags)
            case syntax_tree.Reference():
                target = yield self._instantiate(
                    self._library.targets[expansion], tags, rule_depth + group_depth + 1
                )
                if target.solution is None:
                    owner.lowlink = min(owner.lowlink, target.lowlink)
                    result = target.variable
                else:
                    owner.height = max(owner.height, group_depth + 1 + target.height)
                    self._check_depth(rule_depth + owner.height, owner.rule)
                    result = target.solution
            case syntax_tree.Sequence(items):
                expressions = []
                for item in items:
                    expressions.append((yield self._lower(item, owner, tags, rule_depth, group_depth)))
                result = concatenate(*expressions)
            case syntax_tree.Choice(alternatives):
                branches = []
                for item, weight in alternatives:
                    branches.append(((yield self._lower(item, owner, tags, rule_depth, group_depth)), weight))
                result = alternate(branches)
            case syntax_tree.Group(item):
                result = yield self._lower(item, owner, tags, rule_depth, group_depth + 1)
            case syntax_tree.Repeat(item):
                result = repeat((yield self._lower(item, owner, tags, rule_depth, group_depth)))
            case syntax_tree.Tagged(item, tag):
                inner_tags = tags if tag in tags else (*tags, tag)
                result = yield self._lower(item, owner, inner_tags, rule_depth, group_depth)
        return result

    def _lower_text(self, text: syntax_tree.Text, rule: Rule, tags: _Tags) -> Expression:
        words = self._split_words(text.text)
        for word in words:
            if len(word) > self._limits.word_length:
                raise GrammarError(
                    f"{self._library.origins[rule]}:{text.line}: the word {word[:20]}... is too long; it has"
                    f" {len(word):,} characters, and a word may have {self._limits.word_length}"
                )
        return self._create_terminals(words, tags)

    def _lower_numbers(self, numbers: range, tags: _Tags) -> Expression:
        self.has_numbers = True
        return alternate(
            (
                self._create_terminals(words, tags, Number(value, len(words))),
                _SECONDARY_FORM_WEIGHT if index else 0.0,
            )
            for value in numbers
            for index, words in enumerate(spoken_forms(value, self._language))
        )

    def _create_terminals(
        self, words: Sequence[str], tags: _Tags, number: Number | None = None
    ) -> Expression:
        for word in words:
            self._counter.add_word(word)
        return concatenate(
            *(Terminal(word, tags, None if index else number) for index, word in enumerate(words))
        )

    def _check_depth(self, depth: int, rule: Rule) -> None:
        if depth > self._limits.nesting_depth:
            raise GrammarError(f"{self._library.origins[rule]}:{rule.line}: {NESTING_ERROR}")
