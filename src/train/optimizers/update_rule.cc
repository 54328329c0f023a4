// Turns a rule for one variable into ordered reads and writes of all of them.

#include "train/optimizers/rows.h"
#include "train/settings.h"
#include "weft/ops/array.h"
#include "weft/ops/math.h"
#include "weft/optimizers.h"

namespace weft {

struct UpdateRule::Update::Shared {
  // Only rules and schedules that need the count keep one.
  const Value& count() {
    if (!updates) updates = rule.slot(graph, "steps", i64, {}) + 1;
    return updates;
  }

  // Within a branch, a value from outside can be used, but not waited for.
  void await(const Value& value) { ready.push_back(identity(value)); }

  UpdateRule& rule;
  Graph graph;
  Value rate, updates;
  // No variable changes before these are computed.
  Effects ready;
};

UpdateRule::Update::Update(Shared& shared, const Variable& variable, const Value& gradient)
    : shared_(shared), variable_(variable), gradient_(gradient) {
  const UnusedRows unused = shared.rule.unused_;
  std::optional<SparseRows> sparse = sparse_rows(gradient);
  if (sparse && unused == UnusedRows::updated) {
    // The dense form is made beside the variable, so that only the rows travel there.
    gradient_ = gradient_of_rows(*sparse, variable);
  } else if (sparse) {
    const int rank = sparse->rows.shape().rank();
    if (unused == UnusedRows::row_by_row && rank > 0) {
      const Value firsts = train::first_places(sparse->indices);
      Dims upright(rank, 1);
      upright[0] = -1;
      is_first_ = reshape(equal(firsts, range(0, size_of(firsts, 0))), upright);
      sparse->rows = gather(train::summed_at(firsts, sparse->rows), firsts);
    } else if (unused != UnusedRows::linear) {
      sparse = train::merged(*sparse);
    }
    rows_ = sparse->indices;
    gradient_ = sparse->rows;
    shared.await(rows_);
  }
  shared.await(gradient_);
  gradient_ = cast(gradient_, train::statistics_dtype(variable.dtype()));
}

Value UpdateRule::Update::rate() const { return cast(shared_.rate, gradient_.dtype()); }
Value UpdateRule::Update::count() { return cast(shared_.count(), f64); }
Value UpdateRule::Update::value() { return cast(read(variable_), gradient_.dtype()); }

const Variable& UpdateRule::Update::kept(const std::string& name, double initial) {
  return shared_.rule.slot(shared_.graph, variable_.name() + '/' + name, gradient_.dtype(),
                           variable_.shape(), initial);
}

Value UpdateRule::Update::read(const Variable& variable) {
  const Value value = rows_ ? train::read_rows(variable, rows_) : variable.read();
  reads_.push_back(value);
  return value;
}

void UpdateRule::Update::set(const Variable& variable, const Value& value) {
  writes_.emplace_back([=, rows = rows_] {
    return rows ? train::set_rows(variable, rows, value) : variable.assign(value);
  });
}

void UpdateRule::Update::add(const Variable& variable, const Value& delta) {
  const Value once = is_first_ ? weft::where(is_first_, delta, 0) : delta;
  writes_.emplace_back([=, rows = rows_] {
    return rows ? variable.scatter_add(rows, once) : variable.assign_add(once);
  });
}

void UpdateRule::Update::subtract(const Value& amount) {
  if (rows_) return add(variable_, -amount);
  writes_.emplace_back([amount, variable = variable_] { return variable.assign_sub(amount); });
}

Value UpdateRule::Update::state(const std::string& name, double initial) {
  return read(kept(name, initial));
}

Value UpdateRule::Update::set_state(const std::string& name, const Value& value) {
  set(kept(name, 0), value);
  return value;
}

Value UpdateRule::Update::add_to_state(const std::string& name, const Value& delta,
                                       double initial) {
  add(kept(name, initial), delta);
  return state(name) + delta;
}

Effect UpdateRule::update(const Values& gradients, const Variables& variables, const Effects& first,
                          Location where) {
  Graph graph = variables[0].graph();
  const auto scope = graph.scope(name_);
  Update::Shared shared{*this, graph, {}, {}, first};
  if (const std::optional<Operand>& fixed = rate_.fixed_) {
    shared.rate = fixed->value() ? fixed->value() : fixed->resolve(graph, f64);
  } else {
    train::expect(static_cast<bool>(rate_.schedule_), "the schedule is an empty function", where);
    shared.rate = rate_.schedule_(cast(shared.count() - 1, f64));
  }
  train::expect(shared.rate.shape().compatible_with({}),
                "the learning rate must be a scalar, got " + to_string(shared.rate.shape()), where);
  shared.await(shared.rate);

  std::vector<Update> parts;
  for (std::size_t i = 0; i < variables.size(); ++i) {
    const auto on = beside(variables[i]);
    Update part(shared, variables[i], gradients[i]);
    part.subtract(cast(change(part), variables[i].dtype()));
    parts.push_back(std::move(part));
  }

  const auto after_all = graph.after({group(shared.ready)});
  Effects writes;
  if (shared.updates) {
    const auto after_count = graph.after({shared.updates});
    writes.push_back(slot(graph, "steps", i64, {}).assign_add(1));
  }
  for (const Update& part : parts) {
    const auto after_own = graph.after(part.reads_);
    for (const auto& write : part.writes_) writes.push_back(write());
  }
  return group(writes);
}

}  // namespace weft
