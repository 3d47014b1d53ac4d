import pytest
from hypothesis import given
from hypothesis import strategies as st

from panewatch.text.commands import is_test_command


def listed(text):
    return [command.strip() for line in text.strip().splitlines() for command in line.split(" ¦ ")]


TESTS = listed(r"""
    pytest ¦ pytest -q tests/a.py::test_b ¦ .venv/bin/pytest -x ¦ python -m pytest
    python3.12 -u -m unittest discover ¦ python -W error -m pytest ¦ python -mpytest ¦ tox -e py311 ¦ nox -s tests
    python manage.py test app ¦ ./manage.py test ¦ python test_cart.py ¦ python tests/test_data.py
    coverage run -m pytest ¦ python -m coverage run --source x -m pytest ¦ uv run pytest
    uv run --with x --frozen python -m pytest ¦ uv --directory a run pytest ¦ uvx pytest ¦ poetry run pytest
    hatch test ¦ hatch run test:cov ¦ pdm run test ¦ pipenv run pytest ¦ conda run -n a pytest ¦ pixi run test
    npm test ¦ npm t ¦ npm run test:unit -- --watch=false ¦ npm --prefix web test ¦ npm run -s e2e ¦ npm -w a test
    npm run test:api ¦ npm run test:update ¦ npm run build-and-test ¦ npm exec -- vitest ¦ npm run coverage
    yarn test ¦ yarn jest ¦ yarn workspace a test ¦ pnpm -r test ¦ pnpm --filter a test ¦ pnpm exec playwright test
    pnpm -F a run test ¦ pnpm vitest run ¦ bun test ¦ bun run test ¦ deno test -A ¦ deno task test ¦ node --test
    npx jest ¦ npx -y vitest@latest run ¦ npx playwright test ¦ npx cypress run ¦ node_modules/.bin/mocha ¦ ng test
    node --experimental-vm-modules node_modules/jest/bin/jest.js ¦ node cart.test.js ¦ npx tsx --test a.ts
    npx nx run-many -t test ¦ nx run app:test ¦ turbo run test ¦ turbo run lint test ¦ npx @playwright/test test
    cargo test ¦ cargo +nightly test -p a ¦ cargo nextest run ¦ go test ./... ¦ go -C a test ¦ gotestsum
    zig build test ¦ make test ¦ make -j4 check ¦ make -C a lint test ¦ make test-unit ¦ just test ¦ ctest -j2
    ninja -C b test ¦ meson test ¦ cmake --build b --target test ¦ bazel test //...
    ./gradlew :app:testDebugUnitTest ¦ gradle clean integrationTest ¦ mvn -q clean test ¦ ./mvnw verify
    sbt "testOnly a.B" ¦ dotnet test ¦ swift test ¦ xcodebuild -scheme A test ¦ bundle exec rspec
    bin/rails test:system ¦ rake spec ¦ ruby -Itest test/cart_test.rb ¦ mix test ¦ stack test ¦ lein test
    vendor/bin/phpunit ¦ php artisan test ¦ composer test ¦ flutter test ¦ dune runtest ¦ forge test ¦ bats a.bats
    prove -l ¦ Rscript -e 'devtools::test()' ¦ julia --project -e 'using Pkg; Pkg.test()'
    promtool test rules a.yml ¦ ./run_tests.sh ¦ bash scripts/test.sh ¦ sh -e tests/run.sh ¦ scripts/test
    ./build/unit_tests ¦ CI=1 A="b c" npm test ¦ cd a && pytest ¦ (cd a; go test) ¦ pytest 2>&1 | tail -5
    >log pytest ¦ out=$(pytest -q) ¦ timeout -k 5 60s pytest ¦ time -p cargo test ¦ env -u A B=1 pytest
    sudo -u a nice -n 5 make test ¦ xvfb-run -a npm test ¦ bash -lc "cd a && pytest" ¦ /bin/zsh -c 'npm test'
    bash -euo pipefail -c 'go test' ¦ source a/activate && pytest ¦ for i in 1 2; do pytest; done
    if ! pytest; then exit; fi ¦ ls | xargs -n 1 pytest ¦ { make test; } ¦ watch "npm test"
    docker compose exec -T web pytest ¦ docker run --rm -it -v a:b -e C=1 image npm test
    docker exec a sh -c "go test" ¦ kubectl exec a -- pytest ¦ ssh -p 22 host "cd a && make test"
    nix develop -c cargo test ¦ mise exec -- pytest ¦ pytest -k "cart and n… ¦ bash -lc "npm test -- --gre
    npm test… ¦ cd a && cargo test --works…)
""")
OTHERS = listed(r"""
    cat test.py ¦ grep pytest a ¦ rg "npm test" ¦ ls tests ¦ mkdir test ¦ cd tests ¦ rm -r .pytest_cache
    vim a_test.go ¦ pip install pytest ¦ python -m pip install pytest ¦ uv add pytest ¦ uv pip install pytest
    npm i -D jest ¦ yarn add vitest ¦ brew install bats ¦ cargo install cargo-nextest ¦ go get a/test
    composer require phpunit ¦ npx playwright install ¦ git commit -m "npm test" ¦ git commit -m "a; pytest"
    echo 'a && pytest' ¦ echo pytest ¦ git checkout test ¦ # pytest ¦ test -f x ¦ /usr/bin/test -d a
    [ -f a ] && ls ¦ timeout 5 test -f a ¦ which pytest ¦ command -v pytest ¦ man jest ¦ pytest --version
    pytest --collect-only ¦ cargo test --no-run ¦ npx jest --init ¦ vitest list ¦ make -n test ¦ npm run build
    npm run build:test ¦ npm run lint:tests ¦ npm run latest ¦ npm view jest ¦ npm run dev -- test ¦ npm run
    make ¦ make test-data ¦ make -C test ¦ make build MODE=test ¦ make -C tests clean ¦ make clean-tests
    make tests/a.o ¦ gradle build -x test ¦ ./gradlew testClasses ¦ mvn package -DskipTests ¦ mvn verify -DskipTests
    mvn test-compile ¦ cargo check ¦ cargo build --tests ¦ go build ./test ¦ go vet ¦ tox -e lint ¦ nox -s docs
    coverage report ¦ coverage html ¦ python app.py test ¦ python -c "import pytest" ¦ python contest.py
    python -m py_compile test_a.py ¦ node -e "test()" ¦ python make_spec.py ¦ python scripts/generate_test_data.py
    ./scripts/setup-tests.sh ¦ node --check a.test.js ¦ ruff check tests ¦ uv run mypy tests ¦ npx eslint a.test.js
    chmod +x test.sh ¦ bash -n test.sh ¦ bash -c "cat test.py" ¦ docker build -t test . ¦ docker run test
    docker compose up test ¦ ssh test ¦ ssh a cat test.py ¦ RUNNER=pytest ¦ ls > pytest
    git commit -m "fix; pytest now pas… ¦ pyt… ¦ ./scripts/update-spec.sh ¦ python -m http.server ¦ pnpm tsc
""")


@pytest.mark.parametrize("command", TESTS)
def test_runs_tests(command):
    assert is_test_command(command)


@pytest.mark.parametrize("command", OTHERS)
def test_runs_none(command):
    assert not is_test_command(command)


@pytest.mark.parametrize(
    ("command", "runs_tests"),
    [
        ("cd a\npytest", True),
        ("# don't wait\nuv run \\\n  pytest", True),
        ("cat > run.sh <<'EOF'\npytest\nEOF", False),
        ("cat > a.py <<-EOF\n\tit's\n\tEOF\npytest", True),
        ("git commit -m \"$(cat <<'EOF'\nFix it\n\npytest passes\nEOF\n)\"", False),
        ('git commit -m "$(cat <<\'EOF\'\nFix the 5" screen\n\npytest passes\nEOF\n)"', False),
        ('git commit -m "$(cat <<\'EOF\'\nFix the 5" screen\nEOF\n)" && pytest', True),
        ("cat <<< a\npytest", True),
    ],
)
def test_several_lines(command, runs_tests):
    assert is_test_command(command) is runs_tests


PIECES = [*"'\"\\`()<>|&;#$\n ", "<<", "bash -c ", "npm ", "run ", "docker ", "exec ", "-- ", "env ", "make ", "-C "]
NOISE = st.lists(st.sampled_from(PIECES) | st.text(max_size=2)).map("".join)


@given(NOISE)
def test_any_text_has_an_answer(text):
    assert is_test_command(text) in (True, False)
    assert is_test_command(f"pytest; {text}")


@given(st.sampled_from(TESTS + OTHERS))
def test_a_quoted_command_does_not_run(command):
    assert not is_test_command("echo '" + command.replace("'", "") + "'")


@pytest.mark.parametrize("unit", ["'", '"', "\\", "a", "1", "$", "<", "<<a\n", "env ", "sh -c ", "ssh a ", '"$(', "A"])
def test_hostile_text_takes_linear_time(unit):
    assert not is_test_command("make " + unit * (200_000 // len(unit)))
    assert not is_test_command(unit * (200_000 // len(unit)))
