#pragma once

#include <map>
#include <string>
#include <vector>

// Options that you add to the model. Each is one line of the list in options.cpp.
namespace intibah {

struct OptionSpec {
  std::string name, help;
  std::string usual;                 // The value under which the model is unchanged.
  std::vector<std::string> choices;  // With none, the option is a number.
};

std::vector<OptionSpec>& declared_options();

class ModelOptions {
 public:
  // These throw std::logic_error for a name that is not declared.
  const std::string& text(const std::string& name) const;
  double number(const std::string& name) const { return std::stod(text(name)); }
  // This also throws it for a value that the option cannot have, which would be a slip of the pen.
  bool is(const std::string& name, const std::string& choice) const;

  // Throws UsageError for a value that the option cannot have.
  void set(const std::string& name, const std::string& value);
  const std::map<std::string, std::string>& unusual() const { return unusual_; }

  bool operator==(const ModelOptions&) const = default;

 private:
  std::map<std::string, std::string> unusual_;
};

inline const ModelOptions kUsualOptions;

}  // namespace intibah
