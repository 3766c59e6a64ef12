// Errors, and the ways in which an operation can run. Include <zoolet.hpp>.
#ifndef ZOOLET_CALL_HPP
#define ZOOLET_CALL_HPP

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <exception>
#include <future>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>

#include <zoolet.h>

namespace zoolet {

using Milliseconds = std::chrono::milliseconds;
using Stat = zoolet_stat;

class Error : public std::runtime_error {
public:
    Error(zoolet_status status, const char *message, std::int64_t failed_part = -1)
        : std::runtime_error(message), status_(status), failed_part_(failed_part) {}

    zoolet_status status() const noexcept { return status_; }
    // The part of a multi that failed, from 0; otherwise -1.
    std::int64_t failed_part() const noexcept { return failed_part_; }
    // Whether a write that failed with this may have happened all the same.
    bool is_outcome_unknown() const noexcept { return zoolet_status_is_outcome_unknown(status_); }

private:
    zoolet_status status_;
    std::int64_t failed_part_;
};

// A value, or the Error that came instead.
template <class T> class [[nodiscard]] Outcome {
    using Stored = std::conditional_t<std::is_void_v<T>, std::monostate, T>;

public:
    Outcome(Stored value) : state_(std::move(value)) {}
    Outcome(Error error) : state_(std::move(error)) {}

    explicit operator bool() const noexcept { return state_.index() == 0; }
    zoolet_status status() const { return *this ? ZOOLET_OK : error().status(); }
    const Error &error() const { return std::get<1>(state_); }
    // These throw the error, if there is one.
    Stored &value() & { return *this ? std::get<0>(state_) : throw error(); }
    const Stored &value() const & { return *this ? std::get<0>(state_) : throw error(); }
    Stored value() && { return std::move(value()); }

private:
    std::variant<Stored, Error> state_;
};

// The last argument of an operation says how it runs:
//
//   zk.get("/a")                              blocks, and returns a T or throws an Error
//   zk.get("/a", 500ms)                       the same, with a timeout
//   zk.get("/a", outcome)                     blocks, and returns an Outcome<T>
//   zk.get("/a", future)                      returns a std::future<T>
//   zk.get("/a", [](Outcome<T> result) {})    returns a Submission; the lambda is called once
//   zk.get("/a", within(500ms, future))       any of those, with a timeout
struct Block {};
inline constexpr struct AsOutcome {} outcome;
inline constexpr struct AsFuture {} future;

template <class How> struct Within {
    Milliseconds timeout;
    How how;
};

template <class Rep, class Period, class How>
Within<How> within(std::chrono::duration<Rep, Period> timeout, How how) {
    // As a floating number, since the likes of hours::max() overflow an integer.
    using Wide = std::chrono::duration<double, std::milli>;
    constexpr Wide ages = std::chrono::hours(24 * 365 * 1000);
    Wide limit = std::clamp(Wide(timeout), Wide(0), ages);
    return {std::chrono::ceil<Milliseconds>(limit), std::move(how)};
}

// An exception that leaves a callback ends that call alone, and comes here if this is set.
inline std::atomic<void (*)(std::exception_ptr) noexcept> on_callback_exception{nullptr};

// A parameter that takes any kind of string. One with a NUL in it throws.
class Text {
public:
    Text(const char *text) noexcept : lent_(text) {}
    Text(const std::string &text) : lent_(text.c_str()) { refuse_nul(text); }
    Text(std::string_view text) : copy_(text), is_copy_(true) { refuse_nul(text); }

    const char *c_str() const noexcept { return is_copy_ ? copy_.c_str() : lent_; }

private:
    static void refuse_nul(std::string_view text) {
        if (text.find('\0') != text.npos) throw Error(ZOOLET_BAD_ARGUMENTS, "a string holds a NUL");
    }

    const char *lent_ = nullptr;
    std::string copy_;
    bool is_copy_ = false;
};

namespace detail {

inline Error last_error(zoolet_status status) {
    return {status, zoolet_last_error(), zoolet_last_failed_part()};
}

inline void check(zoolet_status status) {
    if (status != ZOOLET_OK) throw last_error(status);
}

// Owns a C handle. Once it is moved from, operations on it fail with ZOOLET_BAD_ARGUMENTS.
template <class C, void (*Free)(C *)> class Handle {
public:
    explicit Handle(C *handle) noexcept : handle_(handle) {}
    // For the C interface.
    C *native() const noexcept { return handle_.get(); }

protected:
    C *disown() noexcept { return handle_.release(); }

private:
    struct Deleter {
        void operator()(C *handle) const noexcept { Free(handle); }
    };
    std::unique_ptr<C, Deleter> handle_;
};

// Calls a C function whose last parameter is its one output.
template <class Out, class Function, class... Arguments>
Out make(Function function, Arguments... arguments) {
    Out out{};
    check(function(arguments..., &out));
    return out;
}

// Call it only from a `catch`.
inline void report_exception() noexcept {
    if (auto handler = on_callback_exception.load()) handler(std::current_exception());
}

template <class F> void shielded(F &&code) noexcept {
    try {
        code();
    } catch (...) {
        report_exception();
    }
}

template <class F> void destroy(void *function) noexcept { delete static_cast<F *>(function); }

// The C callback for a `user_data` that is an F.
template <class F, class... Arguments> void invoke(void *function, Arguments... given) noexcept {
    shielded([&] { (*static_cast<F *>(function))(given...); });
}

} // namespace detail

// An operation that was given a lambda. Destroying this does not cancel it.
struct Submission : detail::Handle<zoolet_submission, zoolet_submission_free> {
    using Handle::Handle;
    // Unless it has run or is about to, the lambda gets ZOOLET_CANCELLED.
    void cancel() const { detail::check(zoolet_submission_cancel(native())); }
};

namespace detail {

using Result = Handle<zoolet_result, zoolet_result_free>;

struct Found {
    bool found;
    Stat stat;
};

// A completion's result, as the output that a blocking call would have written.
inline void extract(zoolet_result *, std::monostate &) {}
inline void extract(zoolet_result *from, Stat &out) { out = from->stat; }
inline void extract(zoolet_result *from, std::int64_t &out) { out = from->number; }
inline void extract(zoolet_result *from, std::uint64_t &out) {
    out = static_cast<std::uint64_t>(from->number);
}
inline void extract(zoolet_result *from, Found &out) { out = {from->found, from->stat}; }
inline void extract(zoolet_result *from, zoolet_result *&out) { out = zoolet_result_keep(from); }
inline void extract(zoolet_result *from, zoolet_held *&out) { out = zoolet_result_take_held(from); }
inline void extract(zoolet_result *from, zoolet_watch *&out) {
    out = zoolet_result_take_watch(from);
}
inline void extract(zoolet_result *from, zoolet_session *&out) {
    out = zoolet_result_take_session(from);
}
inline void extract(zoolet_result *from, zoolet_subscription *&out) {
    out = zoolet_result_take_subscription(from);
}

template <class> inline constexpr bool is_duration = false;
template <class R, class P> inline constexpr bool is_duration<std::chrono::duration<R, P>> = true;
template <class> inline constexpr bool is_within = false;
template <class How> inline constexpr bool is_within<Within<How>> = true;

// Every operation. `start(how, &out)` calls C, and `convert(out)` takes what `out` owns.
template <class Out, class How, class Start, class Convert>
auto run(How how, Start start, Convert convert, std::uint64_t timeout_ms = 0) {
    using Value = std::invoke_result_t<Convert, Out>;
    using T = std::conditional_t<std::is_same_v<Value, std::monostate>, void, Value>;
    [[maybe_unused]] zoolet_how plan{};
    plan.size = sizeof plan;
    plan.timeout_ms = timeout_ms;

    if constexpr (is_duration<How>) {
        return run<Out>(within(how, Block{}), start, convert);
    } else if constexpr (is_within<How>) {
        // To C, 0 is no limit.
        auto limit = std::max(how.timeout, Milliseconds(1)).count();
        return run<Out>(std::move(how.how), start, convert, static_cast<std::uint64_t>(limit));
    } else if constexpr (std::is_same_v<How, Block> || std::is_same_v<How, AsOutcome>) {
        Out out{};
        zoolet_status status = start(timeout_ms == 0 ? nullptr : &plan, &out);
        if constexpr (std::is_same_v<How, AsOutcome>) {
            return status == ZOOLET_OK ? Outcome<T>(convert(out)) : Outcome<T>(last_error(status));
        } else {
            check(status);
            return static_cast<T>(convert(out));
        }
    } else if constexpr (std::is_same_v<How, AsFuture>) {
        std::promise<T> promise;
        auto promised = promise.get_future();
        auto keep = [promise = std::move(promise)](Outcome<T> result) mutable {
            if (!result) {
                promise.set_exception(std::make_exception_ptr(result.error()));
            } else if constexpr (std::is_void_v<T>) {
                promise.set_value();
            } else {
                promise.set_value(std::move(result).value());
            }
        };
        run<Out>(std::move(keep), start, convert, timeout_ms);
        return promised;
    } else {
        static_assert(std::is_invocable_v<How &, Outcome<T>>,
                      "the last argument of an operation is a duration, zoolet::outcome, "
                      "zoolet::future, zoolet::within(...), or a function of zoolet::Outcome<T>");
        auto done = [how = std::move(how), convert](zoolet_result *result) mutable {
            if (result->status != ZOOLET_OK) {
                how(Outcome<T>(Error(result->status, result->message, result->number)));
                return;
            }
            Out out{};
            extract(result, out);
            how(Outcome<T>(convert(out)));
        };
        using Done = decltype(done);
        // If `start` throws, it has not called C yet.
        auto owner = std::make_unique<Done>(std::move(done));
        zoolet_submission *submission = nullptr;
        plan.done = invoke<Done, zoolet_result *>;
        plan.user_data = owner.get();
        plan.destructor = destroy<Done>;
        plan.submission = &submission;
        Out unused{};
        zoolet_status status = start(&plan, &unused);
        static_cast<void>(owner.release());
        check(status);
        return Submission(submission);
    }
}

// An operation whose C function ends in `how` and one output.
template <class Out, class How, class Convert, class Function, class... Arguments>
auto call(How how, Convert convert, Function function, Arguments... arguments) {
    auto start = [&](const zoolet_how *plan, Out *out) { return function(arguments..., plan, out); };
    return run<Out>(std::move(how), start, convert);
}

// One whose output is a plain value, or a handle for T to own.
template <class T, class Out = T, class How, class... Call> auto call_for(How how, Call... rest) {
    return call<Out>(std::move(how), [](Out out) { return T(out); }, rest...);
}

// One whose output is a result, from which `read` copies.
template <auto read, class How, class... Call> auto call_and_read(How how, Call... rest) {
    auto convert = [](zoolet_result *result) { return read(*Result(result).native()); };
    return call<zoolet_result *>(std::move(how), convert, rest...);
}

// One with no output.
template <class How, class Function, class... Arguments>
auto call_only(How how, Function function, Arguments... arguments) {
    auto start = [&](const zoolet_how *plan, void *) { return function(arguments..., plan); };
    return run<std::monostate>(std::move(how), start, [](std::monostate none) { return none; });
}

} // namespace detail
} // namespace zoolet

#endif
