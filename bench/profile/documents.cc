// Parses, indexes and prints documents in the plain C++ way, so that it does little but allocate.
// Takes the number of documents, and of threads to share them among.
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <map>
#include <memory>
#include <random>
#include <string>
#include <thread>
#include <vector>

namespace {

constexpr unsigned DEEPEST = 5, MOST_MEMBERS = 6, LONGEST_WORD = 40, WORDS = 500;
constexpr size_t CACHED_DOCUMENTS = 1000;

using Index = std::map<std::string, std::vector<size_t>>;

struct Value {
    virtual ~Value() = default;
    virtual std::string print() const = 0;
    virtual void index(const std::string &path, Index &into) const = 0;
};

struct Text : Value {
    std::string text;
    std::string print() const override {
        return '"' + text + '"';
    }
    void index(const std::string &path, Index &into) const override {
        into[path].push_back(text.size());
    }
};

struct List : Value {
    std::vector<std::unique_ptr<Value>> members;
    std::string print() const override {
        std::string out = "[";
        for (const auto &member : members)
            out += member->print();
        return out + ']';
    }
    void index(const std::string &path, Index &into) const override {
        for (const auto &member : members)
            member->index(path + "[]", into);
    }
};

struct Object : Value {
    std::map<std::string, std::unique_ptr<Value>> members;
    std::string print() const override {
        std::string out = "{";
        for (const auto &[key, member] : members)
            out += '"' + key + '"' + member->print();
        return out + '}';
    }
    void index(const std::string &path, Index &into) const override {
        for (const auto &[key, member] : members)
            member->index((path + '.').append(key), into);
    }
};

void invent_word(std::minstd_rand &random, std::string &out) {
    unsigned word = random() % WORDS;
    out.append("\"").append(word % LONGEST_WORD + 1, char('a' + word % 26)).append("\"");
}

void invent(std::minstd_rand &random, unsigned depth, std::string &out) {
    if (random() % DEEPEST < depth)
        return invent_word(random, out);
    bool is_object = random() % 2;
    out += is_object ? '{' : '[';
    for (unsigned members = random() % MOST_MEMBERS + 1; members > 0; members--) {
        if (is_object)
            invent_word(random, out);
        invent(random, depth + 1, out);
    }
    out += is_object ? '}' : ']';
}

std::unique_ptr<Value> parse(const char *&at);

std::string parse_word(const char *&at) {
    std::string word;
    while (*++at != '"')
        word += *at;
    at++;
    return word;
}

__attribute__((noinline)) std::unique_ptr<Value> parse_list(const char *&at) {
    auto list = std::make_unique<List>();
    for (at++; *at != ']';)
        list->members.push_back(parse(at));
    at++;
    return list;
}

__attribute__((noinline)) std::unique_ptr<Value> parse_object(const char *&at) {
    auto object = std::make_unique<Object>();
    for (at++; *at != '}';) {
        std::string key = parse_word(at);
        object->members[key] = parse(at);
    }
    at++;
    return object;
}

std::unique_ptr<Value> parse(const char *&at) {
    if (*at != '"')
        return *at == '{' ? parse_object(at) : parse_list(at);
    auto text = std::make_unique<Text>();
    text->text = parse_word(at);
    return text;
}

struct Server {
    std::deque<std::unique_ptr<Value>> cache;
    size_t checksum = 0;

    __attribute__((noinline)) void store(const std::string &request) {
        const char *at = request.c_str();
        cache.push_back(parse(at));
        if (cache.size() > CACHED_DOCUMENTS)
            cache.pop_front();
    }

    __attribute__((noinline)) void handle(const std::string &request) {
        store(request);
        Index index;
        cache.back()->index("$", index);
        checksum += index.size() + cache.front()->print().size();
    }
};

void serve(unsigned seed, long documents) {
    std::minstd_rand random(seed);
    Server server;
    while (documents-- > 0) {
        std::string request;
        invent(random, 0, request);
        server.handle(request);
    }
    std::printf("%zu\n", server.checksum);
}

} // namespace

int main(int argc, char **argv) {
    if (argc != 3)
        return EXIT_FAILURE;
    long documents = std::atol(argv[1]), count = std::atol(argv[2]);
    std::vector<std::thread> threads;
    for (long i = 1; i < count; i++)
        threads.emplace_back(serve, i + 1, documents / count);
    serve(1, documents / count);
    for (std::thread &thread : threads)
        thread.join();
}
