#include "ops/linalg/reflections.h"

#include <algorithm>
#include <cmath>

namespace weft::linalg {
namespace {

constexpr int64_t block_size = 32, max_pending = 16;

double dot(Part x, Part y) {
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (int64_t i = 0; i < x.columns; ++i) sum += x.start[i] * y.start[i];
  return sum;
}

// Turns a row into the reflector that leaves only its first element, and gives what that becomes.
double make_reflector(Part x) {
  const double first = x(0, 0);
  const Part rest = x.from(0, 1);
  double squares = dot(rest, rest), unit = 1;
  if (!(squares > 1e-200 && squares + first * first < 1e200)) {
    if (std::all_of(rest.start, rest.start + rest.columns, [](double y) { return y == 0; }))
      return std::exchange(x(0, 0), 0);
    unit = 0;
    for (int64_t i = 0; i < x.columns; ++i) unit = std::max(unit, std::abs(x(0, i)));
    for (int64_t i = 0; i < x.columns; ++i) x(0, i) /= unit;
    squares = dot(rest, rest);
  }
  const double norm = std::sqrt(squares + x(0, 0) * x(0, 0)), image = first < 0 ? norm : -norm;
  x(0, 0) -= image;
  scale(x, 1 / std::sqrt(norm * std::abs(x(0, 0))));
  return image * unit;
}

// What is left of a matrix, less the products left' right of some rows that have yet to be taken
// off it: doing that for many at once is the faster.
struct Remainder {
  Remainder transposed() const { return {a.transposed(), right, left, pending}; }

  void drop_row() {
    a = a.from(1, 0);
    left = left.from(0, 1);
  }
  void drop_column() {
    a = a.from(0, 1);
    right = right.from(0, 1);
  }

  void read_first_row(Part to) const {
    copy(a.row(0), to);
    subtract_product(to, left.block(0, 0, pending, 1).transposed(), used(right));
  }

  // to = x times this.
  void multiply(Part x, Part to) const {
    double sums[max_pending] = {};
    const Part through = Matrix{sums, 1, pending};
    subtract_product(through, x, used(left).transposed());
    fill(to, 0);
    subtract_product(to, x, a);
    subtract_product(to, through, used(right));
    scale(to, -1);
  }

  void subtract(Part x, Part y) {
    copy(x, left.row(pending));
    copy(y, right.row(pending));
    if (++pending < left.rows) return;
    a.strides.column == 1 ? subtract_product(a, left.transposed(), right)
                          : subtract_product(a.transposed(), right.transposed(), left);
    pending = 0;
  }

  // Reflects the first column onto its first element, which it gives, and drops that column.
  double clear_column(Part reflector) {
    transposed().read_first_row(reflector);
    const double first = make_reflector(reflector);
    drop_column();
    multiply(reflector, right.row(pending));
    subtract(reflector, right.row(pending));
    return first;
  }

  Part used(Part rows) const { return rows.block(0, 0, pending, rows.columns); }

  Part a, left, right;
  int64_t pending = 0;
};

// Room for a Remainder's rows.
struct Backlog {
  explicit Backlog(Part a)
      : left(std::min(max_pending, 2 * a.columns), a.rows, a.threads),
        right(left.rows, a.columns, a.threads) {}

  Scratch left, right;
};

// Several reflectors are I - V' T V, where T is the inverse of the unit upper triangle of V V'.
void reflect_at_once(Part v, Part x, bool is_backwards) {
  if (x.columns == 0) return;
  const Scratch gram(v.rows, v.rows, x.threads), shares(v.rows, x.columns, x.threads);
  subtract_product(gram, v, v.transposed());
  scale(gram, -1);
  subtract_product(shares, v, x);
  scale(shares, -1);
  solve_triangular(gram, {false, is_backwards, true}, shares);
  subtract_product(x, v.transposed(), shares);
}

}  // namespace

void triangularize(Part a, Part reflectors) {
  for (int64_t first = 0; first < reflectors.rows; first += block_size) {
    const int64_t count = std::min(block_size, reflectors.rows - first);
    const Part v = reflectors.block(first, first, count, a.rows - first);
    const Part panel = a.block(first, first, v.columns, count);
    const Scratch columns(count, v.columns, a.threads);
    copy(panel.transposed(), columns);
    const Backlog backlog(panel);
    Remainder rest{columns.transposed(), backlog.left, backlog.right};
    for (int64_t k = 0; k < count; ++k, rest.drop_row()) {
      panel(k, k) = rest.clear_column(v.row(k).from(0, k));
      rest.read_first_row(panel.row(k).from(0, k + 1));
    }
    reflect_at_once(v, a.from(first, first + count), true);
  }
}

Diagonals tridiagonalize(Part a, Part reflectors) {
  Diagonals diagonals{std::vector<double>(a.rows), std::vector<double>(a.rows - 1)};
  const Backlog backlog(a);
  const Scratch line(1, a.rows, a.threads);
  Remainder rest{a.transposed(), backlog.left, backlog.right};
  for (int64_t k = 0;; ++k) {
    rest.transposed().read_first_row(line.from(0, k));
    diagonals.main[k] = line(0, k);
    if (k + 1 == a.rows) return diagonals;
    const Part v = reflectors.row(k).from(0, k), w = line.from(0, k + 1);
    copy(w, v);
    diagonals.next[k] = make_reflector(v);
    rest.drop_row();
    rest.drop_column();
    rest.multiply(v, w);
    subtract_row(w.start, dot(v, w) / 2, v.start, w.columns);
    rest.subtract(v, w);
    rest.subtract(w, v);
  }
}

Diagonals bidiagonalize(Part a, Part left, Part right) {
  Diagonals diagonals{std::vector<double>(a.columns), std::vector<double>(a.columns - 1)};
  const Backlog backlog(a);
  Remainder rest{a, backlog.left, backlog.right};
  for (int64_t k = 0;; ++k) {
    diagonals.main[k] = rest.clear_column(left.row(k).from(0, k));
    if (k + 1 == a.columns) return diagonals;
    rest = rest.transposed();
    diagonals.next[k] = rest.clear_column(right.row(k).from(0, k));
    rest = rest.transposed();
  }
}

void reflect(Part reflectors, Part x, bool is_upper) {
  for (int64_t end = reflectors.rows, first = 0; end > 0; end = first) {
    first = (end - 1) / block_size * block_size;
    reflect_at_once(reflectors.block(first, first, end - first, x.rows - first),
                    x.from(first, is_upper ? first : 0), false);
  }
}

void qr(Matrix a, Matrix q, Matrix r) {
  const Scratch work(a.rows, a.columns, a.threads);
  const Scratch reflectors(std::min(a.rows, a.columns), a.rows, a.threads);
  copy(a, work);
  triangularize(work, reflectors);
  for (int64_t i = 0; i < reflectors.rows; ++i) copy(work.row(i).from(0, i), Part(r).from(i, i));
  for (int64_t i = 0; i < q.columns; ++i) Part{q}(i, i) = 1;
  reflect(reflectors, q, true);
}

}  // namespace weft::linalg
