// Recursion of any depth on a small stack, for functions that remember their results.
#pragma once

#include <cstddef>
#include <vector>

#include "support/work.hpp"

namespace localgen {

// A recursion that gets too deep is abandoned. Its calls are then made again one by one, the innermost first, so each
// starts on an empty stack and finds the results of those below it.
template <class Argument> class Descent {
  public:
    // `work(argument)` stores a result unless there is one, and may call `run` with the same kind of work.
    template <class Work> void run(const Argument &argument, Work work) {
        path.push_back(argument);
        if (path.size() == 1) return finish(work);
        if (path.size() > restart + DEEPEST) throw TooDeep();
        work(argument);
        path.pop_back();
    }

  private:
    static constexpr size_t DEEPEST = 64;

    struct TooDeep {};

    struct Clear {
        std::vector<Argument> &path;
        ~Clear() { path.clear(); }
    };

    template <class Work> void finish(Work &work) {
        const Clear clear{path};
        while (!path.empty()) {
            restart = path.size();
            try {
                work(Argument(path.back()));
                path.pop_back();
                continue;
            } catch (const TooDeep &) {
            }
            spend(cost::UNWINDING);
        }
    }

    std::vector<Argument> path;  // The calls that have begun and not ended, the outermost first.
    size_t restart = 0;          // The length of the path when the stack was last empty.
};

}  // namespace localgen
