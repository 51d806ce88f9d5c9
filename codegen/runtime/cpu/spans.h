// Whether the rows that a region writes overlap anything else that it touches.
// Both the run-time support and the C that polyopt writes hold this text.
#ifndef POLYOPT_SPANS_H
#define POLYOPT_SPANS_H

typedef __INT64_TYPE__ po_integer;

// As `Spans` in model/src/plan.rs describes them.
enum { PO_WRITTEN = 1, PO_WHOLE = 2, PO_KINDS = 4 };
struct po_span {
  po_integer first, end, flags;
};

static inline po_integer po_end_of_run(const struct po_span *spans, po_integer start, po_integer count) {
  while (start + 1 < count && spans[start].first <= spans[start + 1].first)
    start++;
  return start < count ? start + 1 : count;
}

// Merges the runs that are in order already, of which each matrix usually has one. There must be room for as many
// spans again. Returns where the result is.
static inline struct po_span *po_sorted(struct po_span *spans, po_integer count) {
  struct po_span *spare = spans + count;
  while (po_end_of_run(spans, 0, count) < count) {
    for (po_integer next = 0; next < count;) {
      po_integer left = next, middle = po_end_of_run(spans, left, count), right = middle, end = po_end_of_run(spans, middle, count);
      for (; next < end; next++)
        spare[next] = spans[right == end || (left < middle && spans[left].first <= spans[right].first) ? left++ : right++];
    }
    struct po_span *merged = spare;
    spare = spans;
    spans = merged;
  }
  return spans;
}

// Of sorted spans.
static inline po_integer po_are_apart(const struct po_span *spans, po_integer count) {
  po_integer ends[PO_KINDS] = {-__INT64_MAX__, -__INT64_MAX__, -__INT64_MAX__, -__INT64_MAX__};
  for (const struct po_span *span = spans; span < spans + count; span++) {
    if (span->first >= span->end)
      continue;
    for (po_integer kind = 0; kind < PO_KINDS; kind++)
      if (span->first < ends[kind] && ((span->flags | kind) & PO_WRITTEN) && !(span->flags & kind & PO_WHOLE))
        return 0;
    if (span->end > ends[span->flags])
      ends[span->flags] = span->end;
  }
  return 1;
}

#endif
