#include "host/debug_types.h"

#include <dwarf.h>

#include <algorithm>
#include <map>
#include <mutex>

#include "host/dwarf_units.h"

namespace gridlock::host {
namespace {

using Entries = std::vector<Dwarf_Die>;

Entries children_of(Dwarf_Die parent) {
  Entries children;
  Dwarf_Die child;
  for (int end = dwarf_child(&parent, &child); end == 0; end = dwarf_siblingof(&child, &child))
    children.push_back(child);
  return children;
}

std::string name_of(Dwarf_Die& entry) {
  const char* const name = dwarf_diename(&entry);
  return name != nullptr ? name : "";
}

std::optional<Dwarf_Die> referred_to(Dwarf_Die& entry, unsigned attribute) {
  Dwarf_Attribute found;
  Dwarf_Die other;
  if (dwarf_formref_die(dwarf_attr_integrate(&entry, attribute, &found), &other) == nullptr)
    return std::nullopt;
  return other;
}

TypePointer read_type(Dwarf_Die entry, bool follows_pointers);

TypePointer type_of(Dwarf_Die& entry, bool follows_pointers) {
  const std::optional<Dwarf_Die> type = referred_to(entry, DW_AT_type);
  return type ? read_type(*type, follows_pointers) : nullptr;
}

TypePointer read_array(Dwarf_Die& entry, bool follows_pointers) {
  TypePointer type = type_of(entry, follows_pointers);
  Entries dimensions = children_of(entry);
  std::ranges::reverse(dimensions);
  for (Dwarf_Die& dimension : dimensions) {
    type = array_type(type, dwarf_hasattr(&dimension, DW_AT_upper_bound) != 0
                                ? number_of(&dimension, DW_AT_upper_bound) + 1
                                : number_of(&dimension, DW_AT_count));
  }
  return type;
}

// Only the pointers of a parameter are followed, so a type that points to itself is read once.
TypePointer read_type(Dwarf_Die entry, bool follows_pointers) {
  if (dwarf_peel_type(&entry, &entry) != 0) return nullptr;
  const int tag = dwarf_tag(&entry);
  if (tag == DW_TAG_array_type) return read_array(entry, follows_pointers);
  Dwarf_Word size = 0;
  if (dwarf_aggregate_size(&entry, &size) != 0 || size == 0) return nullptr;
  const auto type = std::make_shared<SourceType>(SourceType{.size = size});
  if (tag == DW_TAG_pointer_type) {
    type->kind = SourceType::Kind::kPointer;
    if (follows_pointers) type->element = type_of(entry, false);
  } else if (tag == DW_TAG_structure_type || tag == DW_TAG_class_type) {
    type->kind = SourceType::Kind::kStruct;
    for (Dwarf_Die& member : children_of(entry)) {
      if (dwarf_hasattr(&member, DW_AT_data_member_location) == 0) continue;
      if (TypePointer own = type_of(member, follows_pointers)) {
        type->members.push_back(
            {name_of(member), number_of(&member, DW_AT_data_member_location), std::move(own)});
      }
    }
  }
  return type;
}

// Through all namespaces.
void find_named(Dwarf_Die scope, const std::string& name, Entries& found) {
  for (Dwarf_Die& child : children_of(scope)) {
    if (dwarf_tag(&child) == DW_TAG_namespace) {
      find_named(child, name, found);
    } else if (const char* const own = dwarf_diename(&child); own != nullptr && own == name) {
      found.push_back(child);
    }
  }
}

// Its parameters stand in a function's definition, but those of its template in its declaration.
Entries children_of_function(Dwarf_Die function) {
  Entries all;
  for (Dwarf_Die& child : children_of(function)) {
    const bool is_pack = dwarf_tag(&child) == DW_TAG_GNU_formal_parameter_pack;
    std::ranges::copy(is_pack ? children_of(child) : Entries{child}, std::back_inserter(all));
  }
  for (const unsigned link : {DW_AT_abstract_origin, DW_AT_specification}) {
    const std::optional<Dwarf_Die> other = referred_to(function, link);
    for (Dwarf_Die& child : other ? children_of(*other) : Entries()) {
      if (dwarf_tag(&child) != DW_TAG_formal_parameter) all.push_back(child);
    }
  }
  return all;
}

class KernelTypes final : public DebugInfo {
 public:
  explicit KernelTypes(std::uintptr_t function) : function_(function) {}

  std::vector<TypePointer> parameters() const override {
    std::call_once(has_function_, &KernelTypes::read_function, this);
    return parameters_;
  }

  TypePointer type_named(const std::string& name) const override {
    std::call_once(has_function_, &KernelTypes::read_function, this);
    const auto argument = type_arguments_.find(name);
    return argument != type_arguments_.end() ? argument->second : look_up(name, false);
  }

  TypePointer type_of_variable(const std::string& name) const override {
    return look_up(name, true);
  }

  std::optional<s64> template_argument(const std::string& name) const override {
    std::call_once(has_function_, &KernelTypes::read_function, this);
    const auto argument = value_arguments_.find(name);
    return argument != value_arguments_.end() ? std::optional(argument->second) : std::nullopt;
  }

 private:
  void read_function() const {
    visit_unit_at(function_, [&](Dwarf_Die* unit, Dwarf_Addr address) {
      for (Dwarf_Die& scope : scopes_at(unit, address)) {
        if (dwarf_tag(&scope) != DW_TAG_subprogram) continue;
        for (Dwarf_Die& child : children_of_function(scope)) {
          const int tag = dwarf_tag(&child);
          if (tag == DW_TAG_formal_parameter) parameters_.push_back(type_of(child, true));
          if (tag == DW_TAG_template_type_parameter)
            type_arguments_[name_of(child)] = type_of(child, false);
          if (tag == DW_TAG_template_value_parameter)
            value_arguments_[name_of(child)] =
                static_cast<s64>(number_of(&child, DW_AT_const_value));
        }
        return;
      }
    });
  }

  TypePointer look_up(const std::string& name, bool is_variable) const {
    const std::lock_guard lock(mutex_);
    const auto [entry, is_new] = named_.try_emplace({name, is_variable});
    TypePointer& result = entry->second;
    if (!is_new) return result;
    visit_unit_at(function_, [&](Dwarf_Die* unit, Dwarf_Addr) {
      Entries found;
      find_named(*unit, name, found);
      for (Dwarf_Die& one : found) {
        const int tag = dwarf_tag(&one);
        if ((tag == DW_TAG_variable) != is_variable || tag == DW_TAG_subprogram) continue;
        const TypePointer type = is_variable ? type_of(one, false) : read_type(one, false);
        if (type == nullptr) continue;
        // One thing may be listed twice, as with `typedef struct Node Node`.
        const auto names = [](const SourceType::Member& member) { return member.name; };
        if (result != nullptr &&
            (result->size != type->size ||
             !std::ranges::equal(result->members, type->members, {}, names, names))) {
          result = nullptr;
          return;
        }
        result = type;
      }
    });
    return result;
  }

  std::uintptr_t function_;
  mutable std::once_flag has_function_;
  mutable std::vector<TypePointer> parameters_;
  mutable std::map<std::string, TypePointer> type_arguments_;
  mutable std::map<std::string, s64> value_arguments_;
  mutable std::mutex mutex_;
  mutable std::map<std::pair<std::string, bool>, TypePointer> named_;
};

}  // namespace

std::shared_ptr<const DebugInfo> debug_info_of(const void* host_function) {
  return std::make_shared<KernelTypes>(reinterpret_cast<std::uintptr_t>(host_function));
}

}  // namespace gridlock::host
