flow: demo
steps:
  - id: fetch
    http:
      url: http://127.0.0.1:8080/
      headers:
        Authorization: Bearer ${{ secrets.TOKEN }}
        authorization: none
