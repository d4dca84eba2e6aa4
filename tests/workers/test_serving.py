"""How API processes take their port, and keep connections."""

import asyncio
import http.client
import select

from ladderline.workers.monitoring.status import read_status


def test_an_installation_shares_its_port_and_another_is_refused(deployment, deploy, servers):
    deployment.configure(http={"keep_alive_seconds": 1})
    ours = [deployment.start("serve") for _ in range(2)]

    def listening():
        assert [process.status for process in ours] == [None, None]
        return [each.url for each in asyncio.run(read_status(deployment.config)).workers if each.ready]

    deployment.wait_for(lambda: listening() == [f"{deployment.url}/"] * 2, "both to listen")
    other, port = deploy(servers), deployment.config.http.port
    other.configure(http={"port": port})
    (line,) = other.run("serve", status=1).stderr.splitlines()
    assert f"cannot listen on 127.0.0.1:{port} (Address already in use" in line

    connection = http.client.HTTPConnection("127.0.0.1", port)
    connection.request("GET", "/")
    assert connection.getresponse().read()
    assert select.select([connection.sock], [], [], 60)[0], "keep_alive_seconds should end it"
    connection.close()
