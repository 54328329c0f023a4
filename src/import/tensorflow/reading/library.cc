#include "import/tensorflow/reading/library.h"

#include <algorithm>

#include "core/text.h"
#include "formats/tensor_proto.h"
#include "graph/op/resolve.h"
#include "import/tensorflow/import.h"
#include "import/tensorflow/reading/body.h"

namespace weft {
namespace {

using AttrValues = Library::AttrValues;

// Without these, a few generic functions that call one another could multiply without end.
constexpr std::size_t max_instances = 64;
constexpr std::size_t max_bound_bytes = 1 << 14;

[[noreturn]] void refuse_depth() {
  throw ImportRefused{{Code::resource_exhausted, cat("functions call one another more than ",
                                                     max_function_depth, " deep, the limit")}};
}

const proto::AttrValue& bound_value(const AttrValues& bound, const std::string& name) {
  const auto found = bound.find(name);
  require(found != bound.end(), "has no attribute ", quote(name));
  return found->second;
}

// It recurses only as deep as protobuf lets messages nest.
void substitute(AttrValues& attrs, const AttrValues& bound) {
  for (auto& [name, value] : attrs) {
    if (value.has_placeholder()) {
      value = bound_value(bound, value.placeholder());
    } else if (value.has_func()) {
      substitute(*value.mutable_func()->mutable_attr(), bound);
    } else if (value.has_list()) {
      for (proto::NameAttrList& function : *value.mutable_list()->mutable_func()) {
        substitute(*function.mutable_attr(), bound);
      }
    }
  }
}

std::vector<DType> dtypes_of(const proto::OpDef::ArgDef& arg, const AttrValues& bound) {
  std::vector<DType> dtypes;
  if (!arg.type_list_attr().empty()) {
    for (const int type : bound_value(bound, arg.type_list_attr()).list().type()) {
      dtypes.push_back(from_proto(static_cast<proto::DataType>(type)));
    }
    return dtypes;
  }
  const std::int64_t count =
      arg.number_attr().empty() ? 1 : bound_value(bound, arg.number_attr()).i();
  require(count >= 0 && count <= max_node_arity, quote(arg.name()), " cannot be ", count,
          " tensors");
  const bool is_generic = !arg.type_attr().empty();
  dtypes.resize(count,
                from_proto(is_generic ? bound_value(bound, arg.type_attr()).type() : arg.type()));
  return dtypes;
}

}  // namespace

Library::Library(proto::GraphDef& definition, GraphState& graph)
    : graph_(graph),
      producer_(definition.versions().producer()),
      repeat_budget_(max_repeated_bytes) {
  for (proto::FunctionDef& function : *definition.mutable_library()->mutable_function()) {
    entries_.try_emplace(function.signature().name(), Entry{&function});
  }
}

void Library::count_edges(std::int64_t count) {
  edges_ += count;
  if (edges_ <= max_imported_edges) return;
  throw ImportRefused{
      {Code::resource_exhausted,
       cat("the nodes have more than ", max_imported_edges, " inputs and outputs, the limit")}};
}

const ImportedFunction& Library::function(const std::string& name, const AttrValues& attrs) {
  const auto found = entries_.find(name);
  if (found == entries_.end()) fail(Code::not_found, "the file has no function ", quote(name));
  Entry& entry = found->second;
  if (entry.is_being_imported) {
    fail(Code::unimplemented, "the function ", quote(name), " is recursive");
  }

  AttrValues bound;
  std::string key;
  for (const proto::OpDef::AttrDef& attr : entry.definition->signature().attr()) {
    const auto given = attrs.find(attr.name());
    require(given != attrs.end() || attr.has_default_value(), "the function ", quote(name),
            " needs the attribute ", quote(attr.name()));
    bound[attr.name()] = given != attrs.end() ? given->second : attr.default_value();
    const std::string bytes = bound[attr.name()].SerializeAsString();
    key += cat(bytes.size(), ':', bytes);
  }
  const bool is_new = !entry.instances.contains(key);
  if (key.size() > max_bound_bytes || (is_new && entry.instances.size() == max_instances)) {
    fail(Code::resource_exhausted, "the generic function ", quote(name), " is over the limit of ",
         max_instances, " sets of attributes, of ", max_bound_bytes, " bytes each");
  }
  Instance& instance = entry.instances[key];
  if (is_new) instantiate(entry, bound, instance);
  if (instance.defect) throw Error(*instance.defect);

  // A function that was imported earlier may make a chain longer than the one now in progress.
  if (instance.imported.depth + std::ssize(callers_) > max_function_depth) refuse_depth();
  if (!callers_.empty()) {
    callers_.back()->depth = std::max(callers_.back()->depth, instance.imported.depth + 1);
  }
  return instance.imported;
}

void Library::instantiate(Entry& entry, const AttrValues& bound, Instance& instance) {
  if (std::ssize(callers_) == max_function_depth) refuse_depth();
  entry.is_being_imported = true;
  callers_.push_back(&instance.imported);
  try {
    if (bound.empty()) {
      import_body(*entry.definition, bound, instance.imported);
    } else {
      proto::FunctionDef copy = *entry.definition;
      for (proto::NodeDef& node : *copy.mutable_node_def()) substitute(*node.mutable_attr(), bound);
      import_body(copy, bound, instance.imported);
    }
  } catch (const Error& error) {
    const std::string& name = entry.definition->signature().name();
    instance.defect = Error(error.code(), cat("the function ", quote(name), ": ", error.message()));
  }
  callers_.pop_back();
  entry.is_being_imported = false;
}

void Library::import_body(proto::FunctionDef& definition, const AttrValues& bound,
                          ImportedFunction& out) {
  const proto::OpDef& signature = definition.signature();
  const auto function = std::make_shared<Function>();
  function->name = signature.name();
  function->graph = &graph_;
  NameTable names;
  Body body(*definition.mutable_node_def(), *this, *function, names);
  for (const auto& arg : signature.input_arg())
    body.add_parameter(arg.name(), dtypes_of(arg, bound));
  body.add_nodes();

  for (const auto& arg : signature.output_arg()) {
    const auto source = definition.ret().find(arg.name());
    require(source != definition.ret().end(), "gives no value to its output ", quote(arg.name()));
    const std::vector<DType> dtypes = dtypes_of(arg, bound);
    const std::vector<Output> results = body.outputs_named(source->second);
    require(results.size() == dtypes.size(), "its output ", quote(arg.name()), " must be ",
            dtypes.size(), " tensors, got ", results.size());
    out.outputs.push_back({arg.name(), int(function->results.size()), int(results.size())});
    for (std::size_t i = 0; i < results.size(); ++i) {
      presume_dtype(results[i], dtypes[i]);
      require(results[i].type().dtype == dtypes[i], "its output ", quote(arg.name()), " must be ",
              dtypes[i], ", got ", results[i].type().dtype);
      function->results.push_back(results[i]);
      out.output_dtypes.push_back(dtypes[i]);
    }
  }
  for (const auto& [name, node] : definition.control_ret()) {
    function->effects.push_back(body.node_named(node));
  }
  std::ranges::sort(function->effects, {}, &Node::id);
  body.record_output_names();

  out.is_stateful = signature.is_stateful();
  out.function = function;
  graph_.functions.push_back(function);
}

}  // namespace weft
