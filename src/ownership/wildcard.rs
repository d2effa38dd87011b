//! Matching and intersecting sequences with wildcards.
//!
//! It is used at two levels: a path component is a sequence of characters, and a path is a sequence of components.

/// One element of a wildcard sequence.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Token<T> {
    /// Matches any number of items.
    Star,
    /// Matches one item that satisfies this matcher.
    Single(T),
}

/// Whether `tokens` matches all of `items`.
pub(super) fn matches_sequence<T, I>(
    tokens: &[Token<T>],
    mut items: impl Iterator<Item = I> + Clone,
    matches_item: impl Fn(&T, I) -> bool,
) -> bool {
    let mut index = 0;
    let mut backtrack_point = None;
    loop {
        if let Some(Token::Star) = tokens.get(index) {
            index += 1;
            backtrack_point = Some((index, items.clone()));
            continue;
        }
        let Some(item) = items.next() else { return index == tokens.len() };
        if matches!(tokens.get(index), Some(Token::Single(matcher)) if matches_item(matcher, item)) {
            index += 1;
        } else if let Some((index_after_star, remaining_items)) = &mut backtrack_point {
            // Backtracking to the last star is sufficient.
            remaining_items.next();
            index = *index_after_star;
            items = remaining_items.clone();
        } else {
            return false;
        }
    }
}

/// Whether the tokens before the first star, and those after the last star, are pairwise compatible.
///
/// It is a necessary condition for [`find_common_sequence`], and rejects most pairs much faster.
pub(super) fn are_ends_compatible<T>(a: &[Token<T>], b: &[Token<T>], is_compatible: impl Fn(&T, &T) -> bool) -> bool {
    let compare_tokens = |pair: (&Token<T>, &Token<T>)| match pair {
        (Token::Single(a), Token::Single(b)) => Some(is_compatible(a, b)),
        _ => None,
    };
    let suffix_results = a.iter().rev().zip(b.iter().rev()).map_while(compare_tokens);
    suffix_results.chain(a.iter().zip(b).map_while(compare_tokens)).all(|result| result)
}

/// Finds a sequence that both `a` and `b` match.
///
/// `find_common_item` returns an item that satisfies both matchers, where `None` is a star. `placeholder` is
/// inserted where both sequences have a star, so that the result is a typical match instead of the shortest.
pub(super) fn find_common_sequence<T, I: Clone>(
    a: &[Token<T>],
    b: &[Token<T>],
    placeholder: Option<I>,
    find_common_item: impl Fn(Option<&T>, Option<&T>) -> Option<I>,
) -> Option<Vec<I>> {
    // Depth-first search of the product automaton. Every transition advances `i` or `j`.
    let mut visited = vec![false; (a.len() + 1) * (b.len() + 1)];
    let mut stack = vec![(0, 0, 0, None)];
    let mut sequence = Vec::new();
    while let Some((i, j, length, item)) = stack.pop() {
        if std::mem::replace(&mut visited[i * (b.len() + 1) + j], true) {
            continue;
        }
        sequence.truncate(length);
        sequence.extend(item);
        let mut push_state = |i, j, item| stack.push((i, j, sequence.len(), item));
        match (a.get(i), b.get(j)) {
            (None, None) => return Some(sequence),
            (Some(Token::Star), Some(Token::Star)) => {
                push_state(i + 1, j, placeholder.clone());
                push_state(i, j + 1, placeholder.clone());
            }
            (Some(Token::Star), other) => {
                push_state(i + 1, j, None);
                if let Some(Token::Single(matcher)) = other {
                    push_state(i, j + 1, find_common_item(None, Some(matcher)));
                }
            }
            (other, Some(Token::Star)) => {
                push_state(i, j + 1, None);
                if let Some(Token::Single(matcher)) = other {
                    push_state(i + 1, j, find_common_item(Some(matcher), None));
                }
            }
            (Some(Token::Single(a_matcher)), Some(Token::Single(b_matcher))) => {
                if let Some(item) = find_common_item(Some(a_matcher), Some(b_matcher)) {
                    push_state(i + 1, j + 1, Some(item));
                }
            }
            _ => {}
        }
    }
    None
}
